"""Two factors as a graph, whose nodes are their groups and whose edges are the rows."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ogive.data.sources.source import spread_rows
from ogive.types import Array

_SAMPLE = 30  # times the root of (the larger factor's groups × the smaller's): see `components`


def components(first: Array, second: Array, ups: Array | None, downs: Array | None) -> Array | None:
    """The component of each row's two groups, as (2, rows), or None if there is only one.

    With flags, a row leads from its first group to its second if `ups`, and back if `downs`, and
    the components are the strong ones. Every group must then have an edge each way.

    If the smaller factor's groups are linked, so are the larger's through them. A sample of s rows
    has about s²/(2·groups) pairs that share a group, which usually shows that.
    """
    sizes = int(first.max()) + 1, int(second.max()) + 1

    def labels(rows: Array | slice) -> Array:
        tails, heads = first[rows].astype(np.int32), second[rows].astype(np.int32) + sizes[0]
        if ups is not None and downs is not None:
            up, down = ups[rows], downs[rows]
            tails, heads = np.r_[tails[up], heads[down]], np.r_[heads[up], tails[down]]
        graph = _graph(tails, heads, sum(sizes))
        return connected_components(graph, connection="weak" if ups is None else "strong")[1]

    if (size := int(_SAMPLE * np.sqrt(sizes[0] * sizes[1]))) < len(first) // 4:
        by_factor = np.split(labels(spread_rows(len(first), size)), sizes[:1])
        if not np.ptp(min(by_factor, key=len)):
            return None
    found = labels(slice(None))
    ends = np.stack([found[first], found[sizes[0] :][second]])
    return ends if np.ptp(ends) else None


def _graph(tails: Array, heads: Array, size: int) -> csr_array:
    """One sort of the edges is several times quicker than SciPy's conversion."""
    edges = np.sort(tails.astype(np.int64) << 32 | heads)
    edges = edges[np.diff(edges, prepend=-1) > 0]
    bounds = edges.searchsorted(np.arange(size + 1) << 32).astype(np.int32)
    return csr_array((np.ones(len(edges)), edges.astype(np.int32), bounds), (size, size))


def count_components(first: Array, second: Array) -> int:
    ends = components(first, second, None, None)
    return 1 if ends is None else int(np.count_nonzero(np.bincount(ends[0])))

"""One order for the levels of a column whose parts have different dictionaries."""

from collections.abc import Hashable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import pairwise


def merged_order[Level: Hashable](
    orders: Iterable[Sequence[Level]], levels: Sequence[Level]
) -> list[Level]:
    """The levels, in an order that agrees with each of `orders`.

    The order of `levels` settles what those leave open, and is kept if they contradict each other.
    """
    distinct, ranks = set(map(tuple, orders)), {level: i for i, level in enumerate(levels)}
    if not distinct:
        return list(levels)
    longest = max(distinct, key=len)
    if len(distinct) == 1 and ranks.keys() <= set(longest):
        return [level for level in dict.fromkeys(longest) if level in ranks]
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(ranks.values(), ()))
    for order in distinct:
        # A level that no row has still links its neighbours. Its negative rank holds nothing up.
        chain = (ranks.setdefault(level, -1 - len(ranks)) for level in dict.fromkeys(order))
        for earlier, later in pairwise(chain):
            sorter.add(later, earlier)
    try:
        sorter.prepare()
    except CycleError:
        return list(levels)
    ready: list[int] = []
    merged = []
    while sorter.is_active():
        for rank in sorter.get_ready():
            heappush(ready, rank)
        merged.append(heappop(ready))
        sorter.done(merged[-1])
    return [levels[rank] for rank in merged if rank >= 0]

"""`ogive.ordinal`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast, overload

from ogive.checks import require_choice
from ogive.data.records import Records
from ogive.families import FAMILIES, LINKS
from ogive.families.ordinal import Ordinal
from ogive.inference.dispatch import run
from ogive.inference.ordinal.fit import fit
from ogive.inference.ordinal.order import checked_levels
from ogive.inference.ordinal.result import OrdinalRegression
from ogive.inference.request import request_of

if TYPE_CHECKING:
    from ogive.inference.batched.result import GroupedFits


@overload
def ordinal(formula: Any, data: Any, *, by: None = None, **options: Any) -> OrdinalRegression: ...
@overload
def ordinal(formula: Any, data: Any, *, by: Any, **options: Any) -> GroupedFits: ...
def ordinal(  # type: ignore[misc]
    formula: Any,
    data: Any,
    *,
    link: str = "logit",
    levels: Sequence[Any] | None = None,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    subpopulation: Any = None,
    lonely: str | None = None,
    by: Any = None,
    **options: Any,
) -> OrdinalRegression:
    """Fit a proportional odds model, logit P(y ≤ k) = cutₖ − x·β, with statistics.

    Call it as `ordinal("y ~ a + b", frame)` or `ordinal(X, y)`. Rows that lack a value are dropped,
    and counted in the summary. The results are those of R's `ordinal::clm` and `MASS::polr`.

    Parameters
    ----------
    formula : str or array-like
        A formula such as "y ~ a + b", or else X.
    data : frame, scan or array-like
        The formula's columns, or else y.
    link : {"logit", "probit", "cloglog"}, default "logit"
        What turns P(y ≤ k) into cutₖ − x·β.
    levels : sequence, optional
        The outcome's levels, from the lowest to the highest. It is needed unless the outcome is
        numbers, or has an ordered type.
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"frequency", "sampling"}, optional
        Needed with `weights`, since the standard errors differ.
    offset : str or array-like, optional
        A column or values to add to x·β.
    cov : {"classical", "HC0", "HC1", "cluster", "survey"}, optional
        The default follows from the weights and the clusters, as in `ogive.logistic`.
    cluster : str or array-like, optional
        The group of each row, or two such, for errors that allow for dependence within groups.
    strata, subpopulation, lonely : optional
        A survey's design, as in `ogive.logistic`.
    by : str, list of str or array-like, optional
        Fit each group of rows by itself. One that fails gets its reason, and the rest go on.
    **options
        `reference`, `categorical`, `degree`, `missing`, `unseen`, `max_iter` and `n_jobs`, as the
        estimators have them.

    Returns
    -------
    OrdinalRegression
        A `Regression` that also has `cuts` and `proportional_odds`.

    Raises
    ------
    SeparationError
        If some columns separate the levels.
    InputError
        If the levels have no stated order, or the data or an option cannot be used as it is given.

    Notes
    -----
    The model is that of [1]_. Classical errors come from the observed information.

    References
    ----------
    .. [1] McCullagh, P. (1980). Regression models for ordinal data. Journal of the Royal
       Statistical Society B 42, 109-142.

    Examples
    --------
    >>> relief = ["none", "none", "some", "none", "full", "some", "some", "full", "full"]
    >>> d = pd.DataFrame({"dose": range(9), "relief": relief})
    >>> fit = ogive.ordinal("relief ~ dose", d, levels=["none", "some", "full"])
    >>> fit.table(odds_ratio=True)[["term", "estimate", "std_error", "odds_ratio"]].round(2)
       term  estimate  std_error  odds_ratio
    0  dose      0.95       0.45         2.6
    """
    family, beside = ordinal_family(link, levels), Records(None, None, weights, offset, cluster)
    if (trials := options.pop("trials", None)) is not None:  # to be refused by name
        beside = replace(beside, trials=trials)
    asked: dict[str, Any] = {"weight_type": weight_type, "cov": cov}
    asked |= {name: options.pop(name) for name in ("firth", "baseline") if name in options}
    asked |= {"strata": strata, "subpopulation": subpopulation, "lonely": lonely}
    if by is not None:
        from ogive.inference.batched.result import fit_groups

        return fit_groups(by, formula, data, beside, options | {"link": link}, family, **asked)  # type: ignore[return-value]
    request = request_of(formula, data, beside, options | {"link": link}, family, **asked)
    return cast(OrdinalRegression, run(request, fit))


def ordinal_family(link: str, levels: Any) -> Ordinal:
    require_choice("link", link, LINKS)
    return replace(cast(Ordinal, FAMILIES[Ordinal.kind, link]), levels=checked_levels(levels))

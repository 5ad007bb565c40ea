"""Compare fits on the same rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np

from ogive.data.labels import Labels
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.errors import InputError, listed
from ogive.inference import survey_tests
from ogive.inference.estimates import joint_p_value
from ogive.inference.regression import Regression

_MEASURES = ("deviance", "aic", "bic", "df_residual")


def compare(*fits: Regression) -> Any:
    """Test each of several fits on the same rows against the next smaller one.

    The test is the likelihood ratio [1]_, or F for linear models. There is none where the smaller
    model is not nested in the larger, or has another link. AIC and BIC are then the guide.
    Mixed models are first put on one likelihood, such as ML in the place of REML, and any that
    this changes is marked as refitted.
    For a survey it is Wald's F, with the design's degrees of freedom.

    Parameters
    ----------
    *fits : Regression
        Two or more results of `ogive.logistic` or of `ogive.linear`, in any order.

    Returns
    -------
    frame
        A row for each fit, from the smallest: model, deviance, aic, bic, df_residual, df,
        statistic, p_value, and a note that names the test or says why there is none. Beside a
        linear mixed model, every deviance is −2 × the log-likelihood.

    Raises
    ------
    InputError
        If the fits differ in their rows, outcome or weights, or have robust errors or Firth's
        penalty. Or if they maximise different likelihoods, as when only one is conditional.

    References
    ----------
    .. [1] Wilks, S. S. (1938). The large-sample distribution of the likelihood ratio for testing
       composite hypotheses. Annals of Mathematical Statistics 9, 60-62.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> fits = ogive.logistic("cured ~ 1", d), ogive.logistic("cured ~ dose", d)
    >>> ogive.compare(*fits)[["model", "deviance", "p_value"]].round(3)
      model  deviance  p_value
    0     1     8.318      NaN
    1  dose     4.956    0.067
    """
    if len(fits) < 2 or not all(isinstance(fit, Regression) for fit in fits):
        raise InputError("compare takes two or more results of ogive.logistic or ogive.linear.")
    if is_survey := any(fit.estimates.cov == "survey" for fit in fits):
        survey_tests.require_one_design([fit.fitted for fit in fits])
    for fit in () if is_survey else fits:
        fit.fitted.require_likelihood()
    given, fits = fits, tuple(_comparable(fit, fits) for fit in fits)
    _require_same_likelihood(fits)
    ordered = sorted(fits, key=lambda fit: -fit.estimates.statistics["df_residual"])
    known = [fit.estimates.statistics for fit in ordered]
    _require_same_data(ordered)
    tests, notes = [(np.nan,) * 3], [""]
    for (small, before), (large, after) in pairwise(zip(ordered, known, strict=True)):
        df = before["df_residual"] - after["df_residual"]
        if reason := _why_no_test(small, large, df):
            tests.append((df, np.nan, np.nan))
            notes.append(f"no test: {reason}")
        elif own_test := large.fitted.tested_against(small.fitted):
            tests.append((own_test.df, own_test.statistic, own_test.p_value))
            notes.append(own_test.note)
        elif is_survey:
            test = survey_tests.nested_wald_test(small.fitted, large.fitted, round(df))
            tests.append((df, test.statistic, test.p_value))
            notes.append(test.note)
        elif all(fit.fitted.has_f_test for fit in fits):
            ratio = max(before["deviance"] - after["deviance"], 0.0) / df / known[-1]["sigma"] ** 2
            tests.append((df, ratio, joint_p_value(ratio, df, known[-1]["df_residual"])))
            notes.append("F")
        else:
            rise = max(2 * (after["log_likelihood"] - before["log_likelihood"]), 0.0)
            p_value, note = large.fitted.ratio_p_value(small.fitted, rise, df)
            tests.append((df, rise, p_value))
            notes.append(note)
    links = len({fit.model.link for fit in fits}) > 1
    names = [
        f"{fit.model.link}: " * links + _label(fit) + ", refitted" * (fit not in given)
        for fit in ordered
    ]
    columns: dict[str, Any] = {"model": names}
    # Polars prints only the first four columns and the last four.
    columns |= {key: [own[key] for own in known] for key in _MEASURES}
    if len({fit.fitted.has_f_test for fit in fits}) > 1:  # some would be sums of squares
        columns["deviance"] = [-2 * own["log_likelihood"] for own in known]
    columns |= dict(zip(("df", "statistic", "p_value"), np.array(tests).T, strict=True))
    return fits[0].frame(columns | {"note": notes})


def _comparable(fit: Regression, fits: Sequence[Regression]) -> Regression:
    if len({own.model.family.has_classes for own in fits}) > 1:
        return fit  # which is refused later
    with computing():
        fitted = fit.fitted.comparable([own.fitted for own in fits])
    if fitted is fit.fitted:
        return fit
    refit = Regression(fitted, fit.request)
    refit.frame = fit.frame
    return refit


def _label(fit: Regression) -> str:
    """The right side of its formula, with each term written out."""
    problem = fit.fitted.problem
    encoding, intercept = problem.settings.encoding, problem.settings.fit_intercept
    terms, offsets = [[term.name] for term, _ in problem.schema.spans], []
    if formula := encoding.formula:
        terms = [[node.text for node in term] for term in formula.terms]
        offsets = [f"offset({node.text})" for node in formula.offsets]
    names = [
        ":".join(f"factor({name})" if name in encoding.categorical else name for name in term)
        for term in terms
    ]
    offsets += ["offset"] * (problem.sample.offset is not None)
    return " + ".join(["0"] * (not intercept) + [*names, *fit.fitted.other_terms, *offsets]) or "1"


def _require_same_likelihood(fits: Sequence[Regression]) -> None:
    if len(kinds := list(dict.fromkeys(fit.fitted.likelihood for fit in fits))) > 1:
        mend = "Fit both one way"
        if any("REML" in kind for kind in kinds):
            mend = "Fit each with reml=False"
        raise InputError(
            f"One fit maximises {kinds[0]}, and another {kinds[1]}, so their likelihoods, AIC and "
            f"BIC cannot be compared. {mend}, or use drop1() on the larger fit."
        )


def _require_same_data(fits: list[Regression]) -> None:
    if len({fit.model.family.has_classes for fit in fits}) > 1:
        raise InputError("A linear fit cannot be compared with a logistic one. Fit both one way.")
    prints = [fit.fitted.problem.dataset.sum(_fingerprint) for fit in fits]
    outcomes, weights, rows = (len({tuple(own[j::3]) for own in prints}) > 1 for j in range(3))
    targets = dict.fromkeys(fit.model.target or "y" for fit in fits)
    if outcomes and (len(targets) > 1 or not rows):
        which = listed(targets) if len(targets) > 1 else f"other values of {listed(targets)}"
        raise InputError(
            f"These fits have different outcomes ({which}), so their likelihoods, AIC and BIC "
            "cannot be compared. Fit each to the same outcome, on the same scale and rows."
        )
    if rows:
        sizes = " and ".join(f"{fit.fitted.problem.n_rows:,}" for fit in fits)
        raise InputError(
            f"These fits have different rows ({sizes}). Drop the rows that are incomplete for the "
            "largest model, and fit each on what is left."
        )
    if weights:
        raise InputError("These fits have different weights or trials. Give each the same.")


def _fingerprint(records: Records) -> list[int]:
    y = records.y.codes if isinstance(records.y, Labels) else records.y
    weight = np.ones(len(y)) if records.weight is None else records.weight
    return [crc32(np.ascontiguousarray(values, float)) for values in (y, weight, records.places)]


def _why_no_test(small: Regression, large: Regression, df: float) -> str | None:
    if small.model.link != large.model.link:
        return "different links"
    if small.model.link == "cloglog" and list(small.model.classes) != list(large.model.classes):
        return "the link is not symmetric, and the classes are in different orders"
    if df <= 0:
        return "the same df"
    return None if large.fitted.contains(small.fitted) else "not nested"

"""Each measure by its public name, with an interval and a test where it has them."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ogive.types import Array
from ogive.validation import calibration, ranking
from ogive.validation.lowess import Curve, calibration_errors
from ogive.validation.tally import Tally


class Measure(NamedTuple):
    estimate: float
    std_error: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan


def wald(
    estimate: float,
    error: float,
    level: float,
    null: float = math.nan,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Measure:
    """With a test of `null`, and an interval that is cut off at the `limits`."""
    statistic = (estimate - null) / error if error else math.nan
    low, high = np.clip(estimate + np.array([-1, 1]) * ndtri((1 + level) / 2) * error, *limits)
    return Measure(estimate, error, statistic, 2 * ndtr(-abs(statistic)), low, high)


@np.errstate(invalid="ignore", divide="ignore")
def wilson(share: Any, size: Any, level: float) -> tuple[Any, Any]:
    """The score interval for a share of so many observations."""
    pull = ndtri((1 + level) / 2) ** 2 / np.asarray(size, float)
    centre, half = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return ((centre - half) / (1 + pull)).clip(0), ((centre + half) / (1 + pull)).clip(max=1)


def of_two_classes(tally: Tally, curve: Curve, level: float) -> dict[str, Measure]:
    """Those that need no threshold. The scores are log-odds."""
    area, error = ranking.auc(tally), ranking.auc_error(tally)
    intercept, slope = calibration.calibration_line(tally)
    mean, high, greatest = calibration_errors(tally, curve)
    return {
        "auc": wald(area, error, level, 0.5, (0, 1)),
        "gini": wald(2 * area - 1, 2 * error, level, 0, (-1, 1)),
        "ks": Measure(ranking.ks(tally)),
        "average_precision": Measure(ranking.average_precision(tally)),
        "brier": wald(*calibration.brier(tally), level, limits=(0, 1)),
        "calibration_in_the_large": wald(*calibration.calibration_in_the_large(tally), level, 0),
        "calibration_intercept": wald(*intercept, level, 0),
        "calibration_slope": wald(*slope, level, 1),
        "e_avg": Measure(mean),
        "e_90": Measure(high),
        "e_max": Measure(greatest),
    }


def at_threshold(
    tally: Tally, threshold: float, costs: tuple[float, float] | None, level: float
) -> dict[str, Measure]:
    """`costs` are those of a false positive and of a false negative."""
    first = np.searchsorted(tally.scores, np.log(threshold / (1 - threshold)), "right")
    # Each is the weight and the squared weight of one cell of the confusion matrix.
    (missed, found), (cleared, false) = (
        [np.array([weights[rows].sum(), squares[rows].sum()]) for rows in np.s_[:first, first:]]
        for weights, squares in zip((tally.events, tally.others), tally.squares, strict=True)
    )
    measures = {
        "flagged": _share(found + false, missed + cleared, level),
        "precision": _share(found, false, level),
        "recall": _share(found, missed, level),
        "specificity": _share(cleared, false, level),
    }
    if costs is not None:
        cells, each = np.array([false, missed, found + cleared]), np.array([*costs, 0])
        mean = each @ cells[:, 0] / (total := cells[:, 0].sum())
        error = math.sqrt(np.square(each - mean) @ cells[:, 1]) / total
        measures["cost"] = wald(mean, error, level, limits=(0, max(costs)))
    return measures


def _share(yes: Array, no: Array, level: float) -> Measure:
    total, squares = yes + no
    if not total:
        return Measure(math.nan)
    share, size = yes[0] / total, total**2 / squares
    variance = (yes[1] * (1 - share) ** 2 + no[1] * share**2) / total**2
    size = share * (1 - share) / variance if variance else size
    return Measure(share, math.sqrt(variance), math.nan, math.nan, *wilson(share, size, level))


def of_amounts(
    predicted: Array, y: Array, weight: Array, count: Array | None, level: float
) -> dict[str, Measure]:
    """The mean error, and the least-squares line of the outcome on the prediction.

    Standard errors are robust (HC1), since a model's errors on new rows seldom have one spread.
    """
    size = float((weight if count is None else count).sum())
    squares = weight if count is None else weight**2 / count

    def errors(x: Array | None, residuals: Array, df: int) -> list[float]:
        scale = size / (size - df) if size > df else math.nan
        return calibration.line_errors(x, weight, squares * np.square(residuals) * scale)

    centre, mean = (float(weight @ own / weight.sum()) for own in (predicted, y))
    x, bias = predicted - centre, mean - centre
    intercept = slope = Measure(math.nan)
    if np.ptp(predicted):
        b = float((weight * x) @ (y - mean) / ((weight * x) @ x))
        of_intercept, of_slope = errors(predicted, y - mean - b * x, 2)
        intercept, slope = (
            wald(mean - b * centre, of_intercept, level, 0),
            wald(b, of_slope, level, 1),
        )
    return {
        "calibration_in_the_large": wald(bias, errors(None, y - mean - x, 1)[0], level, 0),
        "calibration_intercept": intercept,
        "calibration_slope": slope,
    }

"""`ogive.evaluate`."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ogive.checks import is_number, require, require_choice
from ogive.data import frames
from ogive.data.records import SUBPOPULATION, Records
from ogive.data.threads import computing
from ogive.errors import InputError, Message, Option
from ogive.fitting.offsets import with_offset_column
from ogive.fitting.settings import Settings
from ogive.inference.regression import Regression
from ogive.job.evaluation import labelled_source
from ogive.job.judging.judged import ALL, Judged, has_two_classes, subgroups
from ogive.job.judging.result import Evaluation
from ogive.job.judging.rows import labelled_rows, offset_for, require_one_by
from ogive.job.labelled import Labelled
from ogive.job.options import Reading
from ogive.job.result import FitResult
from ogive.job.sources import Source, is_source
from ogive.job.wording import collected_warnings
from ogive.model.model import Model
from ogive.report.canvas import model_of


@dataclass(frozen=True)
class Criteria:
    """How rows are judged, once they are scored."""

    weight_type: str | None = None
    threshold: float | None = None
    costs: Any = None
    level: float = 0.95

    def check(self, model: Model, has_weights: bool) -> None:
        """Before any row is read."""
        if self.weight_type is not None:
            require_choice("weight_type", self.weight_type, ("sampling", "frequency"))
            if not has_weights:
                raise InputError(Message("`weight_type` describes `weights`, so give those too."))
        require(
            is_number(self.level) and 0 < self.level < 1, "level", self.level, "between 0 and 1"
        )
        for name in ("threshold", "costs"):
            if (value := getattr(self, name)) is not None:
                require(
                    has_two_classes(model), name, value, "left out, unless there are two classes"
                )
                Settings(**{name: value})  # checks it as a fit would

    def judge(self, labelled: Labelled, by: str, like: Any = None) -> Evaluation:
        """`by` is the name of any subgroups, and `like` the data that results are to resemble."""
        if self.threshold is not None:
            labelled.model = replace(labelled.model, threshold=float(self.threshold))
        found, groups = (
            labelled.predictions(self.weight_type != "frequency"),
            labelled.joined_groups(),
        )
        kept = found.weight > 0
        found = found if kept.all() else found[kept]
        costs = None if self.costs is None else (float(self.costs[0]), float(self.costs[1]))
        parts = [(ALL, Judged(found, costs, self.level))]
        for label, rows in () if groups is None else subgroups(groups, kept):
            parts.append((label, Judged(found[rows], costs, self.level)))
        with computing():
            return Evaluation(parts, by, labelled.n_rows, labelled.notes, frames.maker_like(like))


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    offset: Any = None,
    threshold: float | None = None,
    costs: tuple[float, float] | None = None,
    level: float = 0.95,
) -> Evaluation:
    """Measure how well a model ranks, and how well it is calibrated, on rows with known outcomes.

    Parameters
    ----------
    model : fitted estimator, statistical fit, result of `ogive.fit`, or ogive.Model
    X : data frame, array, sparse matrix, scan, Dask collection or path
        Rows with the model's columns. Those that it was fitted on will flatter it.
    y : str or array-like, optional
        The outcomes, or their column. Leave it out if X has the fit's outcome. Rows without one
        are left out, with a note.
    by : str or array-like, optional
        A column, or a label for each row. Every table then has each subgroup after "(all)".
    weights : str or array-like, optional
        A column, or a weight for each row.
    weight_type : {"sampling", "frequency"}, optional
        It changes only the intervals. With "sampling", the default, each row is one observation
        and only the weights' ratios matter. With "frequency" a row stands for that many.
    offset : str, float or array-like, optional
        For a fit that had one. The default is the fit's own column.
    threshold : float, optional
        For two classes, the probability above which a row is flagged. The default is the model's.
    costs : (float, float), optional
        Of a false positive and of a false negative, for the mean cost of a row at that threshold.
    level : float, default 0.95
        The intervals' confidence level. They take the rows to be independent.

    Returns
    -------
    Evaluation
        It prints its measures, gives each by name, and has `table`, `deciles`, `calibration`,
        `decision_curve`, `plot` and `write_report`.

    Raises
    ------
    InputError
        If the model is conditional or has several targets, an outcome is not one of its classes,
        or prediction would raise it.

    References
    ----------
    .. [1] DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under
       two or more correlated receiver operating characteristic curves. Biometrics 44, 837-845.

    Examples
    --------
    >>> d = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "cured": [0, 0, 1, 0, 1, 1]})
    >>> found = ogive.evaluate(ogive.logistic("cured ~ dose", d), d)
    >>> round(found["auc"], 3), round(found["calibration_slope"], 3)
    (0.889, 1.0)
    """
    fitted, model = model, _model_of(model)
    criteria = Criteria(weight_type, threshold, costs, level)
    criteria.check(model, weights is not None)
    X, offset = frames.collected(X), offset_for(fitted, offset)
    y = _counts_of(fitted, X) if y is None else y
    require_one_by(by, X)
    are_names = all(isinstance(own, str | None) for own in (y, weights, by, offset))
    is_path = is_source(X) and not frames.is_frame(X)
    if is_path and not are_names:
        raise InputError("With a file, give y, weights, by and offset as names of its columns.")
    if is_path or (are_names and is_source(X) and _reads_as_a_file(fitted, model, X, y)):
        model = model if offset is None else with_offset_column(model, offset)
        reading = fitted._reading if isinstance(fitted, FitResult) and is_path else Reading()
        with collected_warnings() as warned:
            labelled = labelled_source(model, Source(X, "X"), reading, y, weights, by)
        for warning in warned:
            warnings.warn(warning, stacklevel=2)
    else:
        labelled = labelled_rows(fitted, Records(X, y, weights, offset, by))
        labelled.notes += _unused_weights(fitted, model, X) if weights is None else []
    labelled.notes += _unused_design(getattr(fitted, "regression", None) or fitted)
    name = by if isinstance(by, str) else getattr(by, "name", None)
    return criteria.judge(labelled, name if isinstance(name, str) and name else "by", X)


def _counts_of(fitted: Any, X: Any) -> str | None:
    """The successes and failures of a fit whose trials were a column, if X may have it too."""
    if not isinstance(fitted, Regression) or (formula := fitted.request.formula) is None:
        return None
    trials = fitted.request.given.trials
    if not isinstance(trials, str) or "`" in trials:
        return None
    if frames.is_frame(X) and trials not in map(str, frames.column_names(X)):
        return None
    successes = formula.outcomes[0].text
    successes = f"`{successes}`" if [successes] == formula.outcome_inputs else successes
    return f"cbind({successes}, `{trials}` - ({successes}))"


def _unused_weights(fitted: Any, model: Model, X: Any) -> list[str]:
    """Rows that lack the fit's column of weights are taken to need none."""
    if name := model.about.get("weights"):
        if not (frames.is_frame(X) and name in map(str, frames.column_names(X))):
            return []
        cause = f"The fit was weighted by {name!r}, but these rows count equally. "
        return [cause + Message("To weight them too, add {}.", Option("weights", name))]
    if isinstance(fitted, Regression) and fitted.request.given.weight is not None:
        return [Message("The fit was weighted, but these rows count equally. Add `weights`.")]
    return []


def _unused_design(fitted: Any) -> list[str]:
    if not isinstance(fitted, Regression):
        return []
    notes = []
    if SUBPOPULATION in (fitted.request.given.labels or ()):
        notes.append("The fit was to a subpopulation, but every row that was given is scored.")
    if fitted.estimates.statistics.get("clusters"):
        notes.append("The fit had clusters, but these intervals take rows as independent.")
    return notes


def _model_of(fitted: Any) -> Model:
    if isinstance(fitted, Mapping):
        raise InputError(
            "evaluate takes one model, and these are several. Give it each, as fits[key], with "
            "that group's rows."
        )
    if not (isinstance(fitted, Model) or hasattr(fitted, "model") or hasattr(fitted, "model_")):
        raise InputError(
            f"evaluate needs a fitted ogive model first, but got {type(fitted).__name__}. Call "
            "fit, or ogive.load for a model's file."
        )
    return model_of(fitted)


def _reads_as_a_file(fitted: Any, model: Model, X: Any, y: str | None) -> bool:
    """The job's models know raw rows, and a loaded model's outcome may be a formula's."""
    if isinstance(fitted, FitResult):
        return True
    if y is not None and y.startswith("cbind("):
        return True
    if not (target := y or model.target):
        return False
    if fitted is not model:  # the job's regression may have a test as its target
        is_plain = isinstance(fitted, Regression) and fitted.request.formula is None
        return is_plain and y is None and "quality" in model.about
    return "quality" in model.about or target not in map(str, frames.column_names(X))

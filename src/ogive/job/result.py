"""What `ogive.fit` returns, and how it is shown as text and in a notebook."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data.threads import computing
from ogive.errors import InputError, Message, printable
from ogive.inference.formatting import Summary, aligned, for_console, paragraph
from ogive.inference.penalised import effect_summary
from ogive.inference.summary import can_be_scored, title_of
from ogive.job.options import READING, Options, Path, Reading
from ogive.job.scoring import BatchPredictor
from ogive.job.sources import Source, is_source
from ogive.job.wording import collected_warnings
from ogive.selection.assessment import Assessment
from ogive.selection.quality import quality_columns
from ogive.types import Array

_MOST_EFFECTS = 25
_MOST_NAMES = 60  # of the columns that have one use


class FitResult:
    """A model, how good it is on rows that it had not seen, and what was done to get it.

    It shows as the text that ``ogive fit`` prints, or as tables in a notebook. It holds the
    training rows, for the report. `model` holds none, and is the thing to keep.

    Attributes
    ----------
    model : ogive.Model
        The fit on all the training rows.
    quality : dict
        Each held-out measure for the model and for a baseline, as in
        ``quality["log_loss"]["model"]``. Empty if no rows were held out.
    held_out_by : str or None
        Which rows were held out, in words.
    columns : dict of str
        What was done with each column of a table.
    notes : list of str
        What to know before relying on the model. They count rows from 1, as in a file.
    regression : object or None
        With ``lambda_=0`` or ``firth=True``, the statistical fit, as `ogive.logistic` and
        `ogive.linear` give it: with `table`, `drop1`, `margins` and the rest. It knows the
        rows as they were read, so its tables are Polars frames, and raw rows go to `predict` here.
    validation : object or None
        With `bootstrap`, the measures corrected for optimism, as `validate` gives them.
    lambda_ : float or None
        The penalty's strength, as chosen or given. None for a network's default.
    rows : int
        How many rows were fitted.
    converged : bool
        Whether the fit kept the accuracy promise.

    Examples
    --------
    >>> frame = {"hours": [1, 2, 3, 4, 5, 6] * 10, "passed": [0, 0, 1, 0, 1, 1] * 10}
    >>> result = ogive.fit(frame, "passed", lambda_=0)
    >>> result.rows, result.columns
    (60, {'hours': 'number'})
    >>> round(result.regression.deviance, 1)
    49.6
    """

    validation: Any = None

    def __init__(self, found: Assessment, options: Options, notes: list[str]) -> None:
        self.model, self.regression, self.columns = found.model, found.regression, found.columns
        self.quality, self.held_out_by, self.notes = found.quality(), found.held_out_by, notes
        self.rows, self.converged = found.problem.n_rows, found.warning is None
        if found.regression is not None and not can_be_scored(found.model):
            self.rows = len(found.regression.rows)  # of the matched sets that were used
        self.lambda_ = found.C and float(f"{1 / found.C:.15g}")  # 1/(1/λ) may be off by a bit
        self.model.about |= {
            "rows": self.rows,
            "lambda": self.lambda_,
            "l1_ratio": found.l1_ratio,
            "converged": self.converged,
            "quality": self.quality,
            "held_out_by": self.held_out_by,
        }
        self._found, self._ci, self._was_on_cluster = found, options.ci, bool(options.scheduler)
        self._reading = Reading(**{name: getattr(options, name) for name in READING})
        self._summary: Summary | None
        if self.regression is not None:
            self._summary = self.regression.summary(options.ci)
        else:
            self._summary = effect_summary(found.problem, found.model, _MOST_EFFECTS)

    def predict(self, data: Any) -> Array:
        """Predict each row's class, or its value for a linear model.

        Parameters
        ----------
        data : path, list of paths, or frame
            Raw rows, read as the training data was and as ``ogive predict`` reads them. Columns
            are matched by name, and extra ones are ignored. Arrays go to `model` as they are.

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> frame = {"hours": [1, 2, 3, 4, 5, 6] * 10, "passed": [0, 0, 1, 0, 1, 1] * 10}
        >>> ogive.fit(frame, "passed").predict({"hours": [1, 6]})
        array([0, 1])
        """
        return self.model.decide(self._linear_predictor(data))

    def predict_proba(self, data: Any) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        data : path, list of paths, or frame
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``model.classes``.

        Raises
        ------
        InputError
            If the model is linear, or the data lacks one of its columns.

        Examples
        --------
        >>> frame = {"hours": [1, 2, 3, 4, 5, 6] * 10, "passed": [0, 0, 1, 0, 1, 1] * 10}
        >>> ogive.fit(frame, "passed").predict_proba({"hours": [3.5]}).round(2)
        array([[0.5, 0.5]])
        """
        return self.model.family.probabilities(self._linear_predictor(data))

    def _linear_predictor(self, data: Any) -> Array:
        if not is_source(data):
            return self.model.decision_function(data)
        with collected_warnings() as warned:
            predictor = BatchPredictor(self.model, Source(data), self._reading)
            parts = [part.z for part in predictor.parts([], as_written=False)]
        for warning in warned:
            warnings.warn(warning, stacklevel=3)
        outputs = self.model.outputs
        return np.concatenate(parts or [np.empty((0, outputs) if outputs > 1 else 0)])

    def save(self, path: Path) -> None:
        """Write the model as JSON, for `ogive.load` and the commands.

        Parameters
        ----------
        path : str or path-like
            The file is written whole or not at all.

        Examples
        --------
        >>> frame = {"hours": [1, 2, 3, 4, 5, 6] * 10, "passed": [0, 0, 1, 0, 1, 1] * 10}
        >>> ogive.fit(frame, "passed").save("model.json")
        >>> ogive.load("model.json").target
        'passed'
        """
        self.model.save(path)

    def write_report(self, path: Path) -> None:
        """Write the report, which is one HTML page that needs no other file.

        Parameters
        ----------
        path : str or path-like
            The file is written whole or not at all.

        Raises
        ------
        InputError
            If the fit was on a cluster, which no longer has its rows.

        Examples
        --------
        >>> frame = {"hours": [1, 2, 3, 4, 5, 6] * 10, "passed": [0, 0, 1, 0, 1, 1] * 10}
        >>> ogive.fit(frame, "passed").write_report("report.html")
        """
        if self._was_on_cluster:
            raise InputError(Message("The rows have left the cluster. Fit again with `report=`."))
        with computing(self._found.problem.settings.n_jobs):
            self._write_page(path)

    def _write_page(self, path: Path) -> None:
        from ogive.report.page import write_page

        write_page(self._found, path, self._ci)

    def _uses(self) -> dict[str, str]:
        """The names of the columns that have each use."""
        by_use: dict[str, list[str]] = {}
        for name, use in self.columns.items():
            by_use.setdefault(use, []).append(name)
        return {
            use: ", ".join(names[:_MOST_NAMES])
            + f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
            for use, names in by_use.items()
        }

    def _blocks(self) -> list[list[str]]:
        """What the command prints on standard output."""
        columns = [line for use, own in self._uses().items() for line in paragraph(f"{own}: {use}")]
        title = printable(self._summary.title if self._summary else title_of(self.model))
        facts = "; ".join(f"{name}: {value}" for name, value in self._found.facts().items())
        blocks = [columns, [title]] if self.regression else [[title, facts], columns]
        blocks += self._summary.blocks() if self._summary else []
        if self.validation is not None:
            corrected = self.validation.summary()
            blocks += [[corrected.title], *corrected.blocks()]
        heading = printable(f"On held-out rows ({self.held_out_by})")
        return [*blocks, [heading, *aligned(quality_columns(self.quality))] * bool(self.quality)]

    def _other_notes(self) -> list[str]:
        return [n for n in self.notes if not (self._summary and n in self._summary.notes)]

    def __repr__(self) -> str:
        notes = [line for note in self._other_notes() for line in paragraph(f"Note: {note}")]
        return for_console([*self._blocks(), notes])

    def _repr_html_(self) -> str:
        summary = self._summary or Summary(title_of(self.model), {})
        if self.regression is None:
            summary = replace(summary, facts=list(self._found.facts().items()))
        uses, quality = self._uses(), quality_columns(self.quality)
        columns = {"use": list(uses), "columns": list(uses.values())}
        heading = f"On held-out rows ({self.held_out_by})"
        sections = [
            summary,
            *([] if self.validation is None else [self.validation.summary()]),
            Summary(heading, quality),
            Summary("Columns", columns),
            Summary("Notes", {}, notes=self._other_notes()),
        ]
        html = "".join(
            own._repr_html_() for own in sections if own.tables or own.facts or own.notes
        )
        # The classes keep MathJax from reading what is between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'

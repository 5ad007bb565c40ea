"""The one type of fitted model under every interface."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from ogive.data.arrays import as_row_values, is_dask, is_foreign, is_on_device
from ogive.data.blocks.design import Design
from ogive.data.device_array import placed_like
from ogive.errors import InputError, UnseenLevelWarning
from ogive.families.logit import sigmoid
from ogive.features.inputs import MISSING
from ogive.model.drift import Profile
from ogive.model.explaining import Explaining
from ogive.model.linear_predictor import first_layer
from ogive.model.missing_marks import without_marks
from ogive.model.monitoring import Monitoring
from ogive.types import Array


@dataclass(slots=True, eq=False)
class Model(Explaining, Monitoring):
    """A fitted model. It holds no training rows.

    It is an estimator's `model_`, a fit's `model`, and what `ogive.load` returns.

    Attributes
    ----------
    kind : "binomial", "multinomial", "ovr", "ordinal", "conditional" or "linear"
    link : str
        "logit", "probit" or "cloglog" if binomial or ordinal, "identity" if linear, else "logit".
    names : list of str
        The features.
    coef : ndarray of shape (outputs, features)
        In the columns' original units. `names` says which is which.
    intercept : ndarray of shape (outputs,)
    classes : ndarray
        Empty for a linear model. A binomial model gives the probability of the second.
    threshold : float
        A binomial model predicts the second class when its probability is above this.
    layers : tuple of (weights, biases)
        A network's later layers. Each takes the sigmoid of the one before.
    target : str or None
        The name of the column that it predicts.
    about : dict
        Plain facts about the fit, such as its penalty and its quality.
    profile : Profile or None
        Quantiles of the training columns, by which prediction warns of data that is far from them.
        Set it to None for no such warnings, and a file without the quantiles.
    means : ndarray of shape (features,) or None
        Each feature's average in training, from which `contributions` are measured.
    reference : Reference or None
        Histograms of the training columns and of the score, with which `drift` compares.

    Examples
    --------
    >>> data = pd.DataFrame({"dose": [1, 2, 3, 4], "sex": ["f", "m", "m", "f"]})
    >>> model = ogive.LogisticRegression().fit(data, ["no", "yes", "no", "yes"]).model_
    >>> model.kind, model.link, model.names
    ('binomial', 'logit', ['dose', 'sex[f]', 'sex[m]'])
    >>> model.predict({"dose": 4, "sex": "f"}).tolist()
    ['yes']
    """

    profile: Profile | None = None

    def __repr__(self) -> str:
        return f"<ogive.Model: {self.kind}, {self.link} link, {self.coef.size:,} coefficients>"

    @property
    def kind(self) -> str:
        """One of "binomial", "multinomial", "ovr", "ordinal", "conditional" and "linear"."""
        return self.family.kind

    @property
    def link(self) -> str:
        """The link function's name, such as "logit", "probit", "cloglog" or "identity"."""
        return self.family.link

    @property
    def names(self) -> list[str]:
        """A name for each column of `coef`."""
        return self.schema.names

    def with_coefficients(self, coef: Array, intercept: Array) -> Model:
        rest = self.classes, self.threshold, self.layers, self.target, self.about, self.title
        if (reference := self.reference) is not None:
            if not (np.array_equal(coef, self.coef) and np.array_equal(intercept, self.intercept)):
                reference = replace(reference, scores=())
        training = self.profile, self.means, reference
        return type(self)(self.family, self.schema, coef, intercept, *rest, *training)

    def decision_function(self, data: Any, offset: Any = None) -> Any:
        """The linear predictor, which for the logit link is the log-odds.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
            Rows with the columns that the model was fitted on. A dict may be one row.
        offset : float or array of shape (rows,) or (rows, outputs), optional
            Added to the linear predictor, beside any offset in the formula.

        Returns
        -------
        array of shape (rows,) or (rows, outputs)
            A vector if there is one output. Dask and GPU data give an array of their own kind.

        Raises
        ------
        InputError
            If a column is absent, or has a value that the model cannot read.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.decision_function([[1], [4]]).round(2)
        array([-0.68,  0.68])
        """
        return self._predict(lambda z: z, data, offset)

    def predict_proba(self, data: Any, offset: Any = None) -> Any:
        """The probability of each class.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
            Rows with the columns that the model was fitted on. A dict may be one row.
        offset : float or array of shape (rows,) or (rows, outputs), optional
            Added to the linear predictor, beside any offset in the formula.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes`.

        Raises
        ------
        InputError
            If the model is linear, or a column is absent or has a value that it cannot read.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.predict_proba([[4]]).round(2)
        array([[0.34, 0.66]])
        """
        return self._predict(self.family.probabilities, data, offset)

    def predict_log_proba(self, data: Any, offset: Any = None) -> Any:
        """Log-probabilities, which stay finite where a probability rounds to zero.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
            Rows with the columns that the model was fitted on. A dict may be one row.
        offset : float or array of shape (rows,) or (rows, outputs), optional
            Added to the linear predictor, beside any offset in the formula.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes`.

        Raises
        ------
        InputError
            If the model is linear, or a column is absent or has a value that it cannot read.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.predict_log_proba([[4]]).round(2)
        array([[-1.09, -0.41]])
        """
        return self._predict(self.family.log_probabilities, data, offset)

    def predict(self, data: Any, offset: Any = None) -> Any:
        """The class, or for a linear model the value.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
            Rows with the columns that the model was fitted on. A dict may be one row.
        offset : float or array of shape (rows,) or (rows, outputs), optional
            Added to the linear predictor, beside any offset in the formula.

        Returns
        -------
        array of shape (rows,), or (rows, outputs) for several linear targets
            Of two classes, the second if its probability is above `threshold`. Of more, the
            likeliest.

        Raises
        ------
        InputError
            If a column is absent, or has a value that the model cannot read.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.predict([[1], [4]])
        array([0, 1])
        """
        return self._predict(self.decide, data, offset)

    def decide(self, z: Array) -> Array:
        """Predictions from the linear predictor z."""
        if not self.family.has_classes:
            return self.family.mean(z)
        chosen = self.family.choices(z, self.threshold)
        return chosen.pick(self.classes) if is_on_device(chosen) else self.classes.take(chosen)  # type: ignore[attr-defined]

    def _predict(self, finish: Callable[[Array], Any], data: Any, offset: Any) -> Any:
        """`finish` of the linear predictor. It runs, and its result stays, where the data is."""
        if type(data) is np.ndarray:
            return finish(self._scores(data, offset))
        if not (is_dask(data) or hasattr(type(data), "tables")):
            result = finish(self._scores(data, offset))
            return placed_like(data, result) if is_foreign(data) else result
        if offset is not None:
            raise InputError(
                "Streamed and Dask data take no offset here. Use offset(…) in a formula."
            )
        empty = finish(np.empty((0, self.outputs) if self.outputs > 1 else 0))
        if not is_dask(data):
            return np.concatenate([empty, *map(finish, self._streamed(data))])
        from ogive.data.sources.dask import lazily

        return lazily(
            lambda x: self._predict(finish, x, None) if x.shape[0] else empty, data, empty
        )

    def _streamed(self, scan: Any) -> Iterator[Array]:
        from ogive.model.row_frames import streamed_inputs

        quiet = replace(self, profile=None)
        for inputs in streamed_inputs(self, scan):
            yield quiet._scores(inputs, None)

    def _scores(self, data: Any, offset: Any) -> Array:
        inputs = self.schema.read(data, self.title)
        if self.about and self.missing_words:
            inputs = without_marks(inputs, self.missing_words)
        features = self.schema.encode(inputs)
        if isinstance(features, Design) and features.unseen:
            self.report_unseen(features.unseen)
        try:
            z = self._forward(features, offset)
        except InputError:
            if isinstance(features, Design):
                self.schema.explain_transforms(inputs)
            raise
        if self.profile is not None:
            self.profile.check(self.schema, inputs)
        return z

    def linear_predictor(self, features: Any, offset: Any = None) -> Array:
        """`decision_function` for features that the schema has made, always on the host."""
        return np.asarray(self._forward(features, offset))

    def _forward(self, features: Any, offset: Any) -> Array:
        z = first_layer(features, self.coef, self.schema)
        z += self.intercept
        for weights, biases in self.layers:
            z = sigmoid(z) @ weights.T + biases
        if isinstance(features, Design) and features.offset is not None:
            z += features.offset[:, None]
        if offset is not None:
            z += as_row_values(offset, len(z), "offset", columns=True).reshape(len(z), -1)
        return z[:, 0] if z.shape[1] == 1 else z

    def report_unseen(self, unseen: dict[str, dict[str | None, int]]) -> None:
        """Warn of levels that the fit never saw, or stop if the model is set to."""
        found = "; ".join(_counted(name, counts) for name, counts in unseen.items())
        if self.schema.unseen == "error":
            raise InputError(
                f"Levels not seen in training: {found}. Correct them, or fit with unseen='mean'."
            )
        random = [own for own in self.schema.groups if not own.absorbed]
        groups = {own.name for own in random} | {f.name for own in random for f in own.factors}
        effect = "their column's mean effect"
        if not groups.isdisjoint(unseen):
            effect = "a random effect of 0" + f", or {effect}" * (not groups.issuperset(unseen))
        message = f"Levels not seen in training get {effect}: {found}."
        warnings.warn(UnseenLevelWarning(message, unseen), stacklevel=5)

    def without_groups(self) -> Model:
        """The model with every random or absorbed effect at 0, as for a new group.

        Returns
        -------
        Model
            It needs no grouping column, and its file holds no group's name or effect. A model
            without groups is returned as it is.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.without_groups() is model
        True
        """
        from ogive.model.grouping import without_groups

        return without_groups(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON. `ogive.load` reads it back, with the same predictions.

        Parameters
        ----------
        path : str or path
            A file that is there already is replaced only once the new one is whole.

        Raises
        ------
        InputError
            If the classes, the coefficients or `about` hold something that JSON cannot.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.save("model.json")
        >>> ogive.load("model.json").predict([[4]])
        array([1])
        """
        from ogive.model.writing import save

        save(self, path)

    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str = "data",
        keep: tuple[str, ...] = (),
        reasons: int | None = None,
        towards: Any = None,
    ) -> str:
        """One SELECT that predicts for each row of a table, with the encoding included.

        Parameters
        ----------
        dialect : {"duckdb", "postgresql", "sqlite"}, default "duckdb"
        table : str, default "data"
            The table to read, which may be qualified by a schema.
        keep : sequence of str, default ()
            Other columns to carry along, such as a key.
        reasons : int, optional
            How many reasons to give for each row, as the method `reasons` does.
        towards : class, "higher" or "lower", optional
            Keep only the reasons that point this way.

        Returns
        -------
        str
            It gives the columns of `ogive predict`, with NULL in a row where Python would stop.

        Raises
        ------
        InputError
            For free text, pictures, and names or sizes that the dialect cannot express.

        Examples
        --------
        >>> import duckdb
        >>> data = pd.DataFrame({"x": [1, 2, 3, 4]})
        >>> model = ogive.LogisticRegression().fit(data, [0, 1, 0, 1]).model_
        >>> query = model.to_sql("duckdb", table="data")
        >>> duckdb.from_df(data).query("data", query).df().p_1.round(2).tolist()
        [0.34, 0.44, 0.56, 0.66]
        """
        from ogive.explanation.ranking import Ranking
        from ogive.export.sql import to_sql

        if reasons is None and towards is not None:
            raise InputError("towards chooses among reasons. Say how many, as with reasons=4.")
        ranking = None if reasons is None else Ranking.of(self, reasons, towards)
        return to_sql(self, dialect, table, keep, ranking)

    def to_onnx(self) -> Any:
        """The model as an ONNX graph in float64, with the encoding of columns included.

        Returns
        -------
        onnx.ModelProto
            With an input for each column, or the one input `X` for a model of an array. Its
            values are NaN in a row where Python would stop.

        Raises
        ------
        InputError
            For free text, pictures, and levels or names that ONNX cannot express.
        ImportError
            If the `onnx` extra is not installed.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> [output.name for output in model.to_onnx().graph.output]
        ['prediction', 'probabilities']
        """
        from ogive.export.onnx import to_onnx

        return to_onnx(self)


def _counted(column: str, counts: dict[str | None, int], limit: int = 5) -> str:
    common = sorted(counts, key=lambda level: -counts[level])
    shown = ", ".join(
        f"{MISSING if level is None else repr(level)} ×{counts[level]:,}"
        for level in common[:limit]
    )
    if len(common) > limit:
        shown += f" and {len(common) - limit:,} more, in {sum(counts.values()):,} rows"
    return f"{column!r} has {shown}"

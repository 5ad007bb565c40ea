"""The methods by which a `Model` explains itself. Each imports its work when it is called."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ogive.errors import InputError
from ogive.parameters import Parameters

if TYPE_CHECKING:
    from ogive.model.scorecard import Scorecard
    from ogive.model.shape_views import ShapeView


class Explaining(Parameters):
    __slots__ = ()

    def contributions(self, data: Any, offset: Any = None) -> Any:
        """What each column, and each pair of columns, adds to each row's linear predictor.

        A contribution is measured from its average in training, so it is 0 for a typical value.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
            Rows with the columns that the model was fitted on. A dict may be one row.
        offset : float or array of shape (rows,) or (rows, outputs), optional
            As for `decision_function`.

        Returns
        -------
        data frame, or a dict of them
            With a column for each input and each pair such as "age:sex", then "(offset)" if there
            is one, and "(baseline)". A row adds up to `decision_function`. It is a pandas frame
            with the same index for pandas data, a Dask one for Dask, and else Polars. A model with
            several outputs gives a dict, by class or by the target's number.

        Raises
        ------
        InputError
            If the model is a network or knows no baseline, or prediction would raise it.

        Examples
        --------
        >>> data = pd.DataFrame({"dose": [1, 2, 3, 4], "sex": ["f", "m", "f", "m"]})
        >>> model = ogive.LogisticRegression().fit(data, [0, 1, 0, 1]).model_
        >>> model.contributions(data[:2]).round(2)
           dose   sex  (baseline)
        0 -0.51 -0.63        0.0
        1 -0.17  0.63        0.0
        """
        from ogive.model.contributions import Explainer
        from ogive.model.row_frames import frame_of, row_frames

        explainer = Explainer(self)

        def describe(inputs: Any, library: str) -> list[Any]:
            return [frame_of(own, library) for own in explainer.columns(inputs, offset)]

        found = row_frames(self, describe, data, offset)
        keys = self.classes.tolist() or range(len(found))
        return found[0] if len(found) == 1 else dict(zip(keys, found, strict=True))

    def reasons(self, data: Any, count: int = 4, towards: Any = None, offset: Any = None) -> Any:
        """Each row's main reasons: its largest contributions, and what they belong to.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict, list of dicts, scan or Dask collection
        count : int, default 4
            From 1 to 100.
        towards : class, "higher" or "lower", optional
            Keep only the reasons that favour this class, as for a refused loan. A linear, ordinal
            or conditional model takes a direction. By default reasons go by size, with either
            sign, and among several classes they are those of the predicted one.
        offset : float or array, optional
            As for `decision_function`. It is never a reason.

        Returns
        -------
        data frame
            With the columns reason_1, contribution_1, reason_2 and so on, which are missing once
            a row has no more reasons. It is of the library that `contributions` would use.

        Raises
        ------
        InputError
            As `contributions` does, and for a linear model of several targets.

        Examples
        --------
        >>> data = pd.DataFrame({"dose": [1, 2, 3, 4], "sex": ["f", "m", "f", "m"]})
        >>> model = ogive.LogisticRegression().fit(data, [0, 1, 0, 1]).model_
        >>> model.reasons(data, 1, towards=1).reason_1.tolist()
        [nan, 'sex', 'dose', 'sex']
        """
        from ogive.model.reasons import Reasons
        from ogive.model.row_frames import row_frames

        reasons = Reasons(self, count, towards)

        def describe(inputs: Any, library: str) -> list[Any]:
            return [reasons.frame(inputs, library, offset)]

        return row_frames(self, describe, data, offset)[0]

    def with_baseline(self, data: Any) -> Self:
        """The same model, with contributions and reasons that are measured from other rows.

        Parameters
        ----------
        data : data frame, array, sparse matrix, dict or list of dicts
            Such as the approved applicants. Only their averages are kept.

        Returns
        -------
        Model
            Its predictions are unchanged. Its file and its SQL have the new baseline.

        Raises
        ------
        InputError
            If there are no rows, they are not in memory, or prediction would raise it.

        Examples
        --------
        >>> model = ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_
        >>> model.with_baseline([[1]]).contributions([[1]])["x0"].to_list()
        [0.0]
        """
        from ogive.data.frames import is_partitioned
        from ogive.explanation.baseline import means_of
        from ogive.model.row_frames import checked_inputs

        if is_partitioned(data) or not (inputs := checked_inputs(self, data)).shape[0]:
            raise InputError("A baseline needs rows that are in memory. Pass some typical ones.")
        return replace(self, means=means_of(self.schema, self.schema.encode(inputs)))

    def scorecard(
        self, points: float = 600, odds: float = 50, pdo: float = 20, *, bad: Any = None
    ) -> Scorecard:
        """Whole-number points for each bin, which add up to a score that rises as risk falls.

        Parameters
        ----------
        points : float, default 600
            The score at `odds`.
        odds : float, default 50
            The odds of good to bad at that score.
        pdo : float, default 20
            The points that double the odds.
        bad : class, optional
            The class that scores low. By default it is the one called "bad" or not called "good";
            or else the event, such as 1, True or "yes"; or else the rarer.

        Returns
        -------
        Scorecard
            It scores rows, and gives its table as a frame, a spreadsheet and SQL.

        Raises
        ------
        InputError
            Unless the model is a logit of two classes, whose terms are all bins or factors.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> model = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).model_
        >>> model.scorecard().table().select("bin", "points").rows()
        [('', 479), ('own', 17), ('rent', 0), ('(any other)', 8)]
        """
        from ogive.explanation.points import Scale
        from ogive.model.scorecard import Scorecard

        return Scorecard(self, Scale(points, odds, pdo), bad)

    def shapes(self) -> list[ShapeView]:
        """An additive model's curves, factors and pairs, with the most important first.

        Returns
        -------
        list of ShapeView
            Each has a `name`, its `axes` and their `labels`, and at each node the `values`, their
            standard `errors`, and the training data's `counts` and `rates`. The values average 0
            over the training rows, and `importance` is their standard deviation there. The list
            is empty for a model that `LogisticGAM`, `--smooth` or `--bins` did not make.

        Examples
        --------
        >>> ogive.LogisticRegression().fit([[1], [2], [3], [4]], [0, 1, 0, 1]).model_.shapes()
        []
        """
        from ogive.model.shape_views import shape_views

        return shape_views(self)

"""An estimator's explanations, which are those of the model inside it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ogive.fitting.offsets import with_offset_column

if TYPE_CHECKING:
    from ogive.model.model import Model
    from ogive.model.scorecard import Scorecard


class Explanations:
    if TYPE_CHECKING:

        @property
        def model_(self) -> Model: ...
        def _prepared(self, X: Any, offset: Any) -> tuple[Model, Any, Any]: ...
        def _signed(self, values: Any) -> Any: ...

    def contributions(self, X: Any, offset: Any = None) -> Any:
        """What each column, and each pair of columns, adds to each row's linear predictor.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The rows. A frame's columns are matched by name.
        offset : array or column, optional
            As for `predict`.

        Returns
        -------
        data frame, or a dict of them by class or target
            Each contribution is measured from its training average. With the column "(baseline)",
            a row adds up to `decision_function`, or a regressor's `predict`.

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            For a network, or if X lacks a column or has a value that the model cannot use.

        See Also
        --------
        ogive.Model.contributions

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> model = ogive.LogisticRegression().fit(X, y)
        >>> model.contributions([[1], [6]])["x0"].round(2).to_list()
        [-1.92, 1.92]
        """
        model, X, offset = self._prepared(X, offset)
        found = model.contributions(X, offset)
        return found if self._signed(1) == 1 else found * -1

    def reasons(self, X: Any, count: int = 4, towards: Any = None, offset: Any = None) -> Any:
        """Each row's main reasons: its largest contributions, and what they belong to.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
        count : int, default 4
        towards : class, "higher" or "lower", optional
            Keep only the reasons that favour this class, or for a regressor this direction.
        offset : array or column, optional
            As for `predict`. It is never a reason.

        Returns
        -------
        data frame
            With the columns reason_1, contribution_1, reason_2 and so on. The signs are those of
            `contributions`.

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            As `contributions` does, and for a regressor of several targets.

        See Also
        --------
        ogive.Model.reasons

        Examples
        --------
        >>> X, y = [[1, 0], [2, 1], [3, 1], [4, 0], [5, 1], [6, 1]], [0, 0, 1, 0, 1, 1]
        >>> ogive.LogisticRegression().fit(X, y).reasons([[6, 1]], 1)["reason_1"].to_list()
        ['x0']
        """
        model, X, offset = self._prepared(X, offset)
        if self._signed(1) != 1:
            model = replace(model, coef=-model.coef, classes=model.classes[::-1])
        return model.reasons(X, count, towards, offset)

    def scorecard(
        self, points: float = 600, odds: float = 50, pdo: float = 20, *, bad: Any = None
    ) -> Scorecard:
        """Whole-number points for each bin, which add up to a score that rises as risk falls.

        Parameters
        ----------
        points, odds, pdo : float, default 600, 50 and 20
            The score is `points` at those `odds` of good to bad, and each `pdo` doubles the odds.
        bad : class, optional
            The class that scores low. `ogive.Model.scorecard` describes the default.

        Returns
        -------
        Scorecard

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            Unless the model is a logit of two classes, whose terms are all bins or factors.

        Examples
        --------
        >>> data = pd.DataFrame({"home": ["own", "own", "own", "rent", "rent", "rent"]})
        >>> card = ogive.LogisticRegression().fit(data, [0, 0, 1, 0, 1, 1]).scorecard()
        >>> card.score({"home": ["own", "rent"]}).tolist()
        [496, 479]
        """
        model = self.model_
        if (offset := getattr(self, "_offset_column", None)) is not None:
            model = with_offset_column(model, offset)
        return model.scorecard(points, odds, pdo, bad=bad)

    def drift(self, X: Any, **options: Any) -> Any:
        """The population stability index of each column and of the score.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan, Dask data or path
        **options
            `by`, `period`, `reference` and `weights`, as for `ogive.Model.drift`.

        Returns
        -------
        Drift

        Raises
        ------
        NotFittedError
            Before `fit`.
        InputError
            If the fit kept no histograms and no `reference` is given, or X lacks a column.

        Examples
        --------
        >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
        >>> ogive.LogisticRegression().fit(X, y).drift(X, reference=X)["x0"]
        0.0
        """
        return self.model_.drift(X, **options)

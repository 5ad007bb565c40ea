"""`LogisticGAM`."""

from collections.abc import Hashable
from copy import deepcopy
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from ogive.data.arrays import require_room
from ogive.data.threads import computing
from ogive.errors import InputError
from ogive.estimators.classifier import Classifier
from ogive.estimators.shared import warn
from ogive.features.shapes import Shape
from ogive.fitting.dataset import read_dataset
from ogive.fitting.reading import Reader
from ogive.model.model import Model
from ogive.model.reference import training_reference
from ogive.smoothing.additive.fit import fit_additive, refuse_wide
from ogive.smoothing.additive.structure import Structure
from ogive.types import Array


class LogisticGAM(Classifier):
    """Logistic regression with a curve for each column, and tables for the pairs that interact.

    Each term is shrunk by its own amount, which comes from the marginal likelihood, so there is
    nothing to tune. Curves are straight between knots, and flat beyond the training range.
    Missing numbers, and spikes such as −1 for "never", get effects of their own.

    Parameters
    ----------
    interactions : "auto", int or list of pairs, default="auto"
        "auto" adds the pairs of columns that clearly help, or none with `bins`. A number is the
        most to add, so 0 gives curves alone. A list names the pairs, and nothing is searched for.
    monotone : dict, default=None
        By column, 1 if the probability of the positive class may never fall as that column
        rises, or -1 if it may never rise. It holds whatever the other columns are.
    bins : bool, default=False
        Give each number a few steps, and gather each factor's levels into a few groups, as a
        scorecard needs.
    tol : float, default=1e-4
        The error allowed in the log-odds, once each term's smoothness has been chosen.
    max_iter : int, default=None
        Of the descent to that optimum.
    link, class_weight, positive, threshold, costs, unseen, categorical, n_jobs, verbose
        As in `LogisticRegression`.

    Attributes
    ----------
    interactions_ : list of tuple
        The pairs of columns in the model.
    edf_ : dict
        Each term's effective degrees of freedom: near 0 if it is useless, and 1 if it is straight.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the terms' standard deviations. A pair's is split evenly.
    n_iter_ : int
    classes_, converged_, solver_, history_, model_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    References
    ----------
    .. [1] S. N. Wood and M. Fasiolo, "A generalized Fellner-Schall method for smoothing parameter
       optimization with application to Tweedie location, scale and shape models", Biometrics 73,
       2017.
    .. [2] Y. Lou, R. Caruana, J. Gehrke and G. Hooker, "Accurate intelligible models with
       pairwise interactions", KDD, 2013.

    Examples
    --------
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "c"])
    >>> model = ogive.LogisticGAM().fit(X, X.a * X.b > 0)
    >>> model.interactions_
    [('a', 'b')]
    """

    formula, missing = None, "impute"  # which other estimators have as parameters

    def __init__(
        self,
        interactions: Any = "auto",
        *,
        monotone: dict[Any, int] | None = None,
        bins: bool = False,
        link: str = "logit",
        class_weight: Any = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: tuple[float, float] | None = None,
        unseen: str = "mean",
        categorical: Any = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the curves and the pairs.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs, which may have missing values. Nothing that is passed is ever changed.
        y : array or column
            The classes.
        sample_weight : array or column, optional
            Whole numbers count repeats, so a weight of 2 is the same as the row twice. Of other
            weights, a survey's large whole ones, and those that depend only on the class, only
            the ratios matter.
        offset : array or column, optional
            Added to each row's linear predictor.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a parameter or the data cannot be used as it is. The message names the cause.

        Examples
        --------
        >>> x = np.linspace(-2, 2, 200)
        >>> ogive.LogisticGAM().fit(x[:, None], abs(x) < 1).predict([[-2], [0], [2]]).tolist()
        [False, True, False]
        """
        request = self._read(X, y, sample_weight, offset, missing=self.missing)
        shape = {"interactions": self.interactions, "monotone": self.monotone, "bins": self.bins}
        structure = Structure(**shape)
        _check_matrix(X)
        with computing(self.n_jobs):
            reader = Reader(self._family, request.settings.encoding, repeats=True)
            fit = fit_additive(read_dataset(request.given, reader), request.settings, structure)
            fit.model.reference = training_reference(fit.model, fit.problem.sample)
        self._options, self._structure = request.options, deepcopy(shape)
        self._trained_on = {
            "rows": fit.problem.n_rows,
            "sample_weight": sample_weight is not None,
            "offset": offset is not None,
            "groups": False,
        }
        self._keep(request, fit.model)
        self.history_, self.converged_, self.solver_ = fit.history, fit.warning is None, fit.method
        self.n_iter_ = len(fit.history) - 1
        warn(fit.warning)
        return self

    def _keep_coefficients(self, model: Model) -> None:
        super()._keep_coefficients(model)
        del vars(self)["coef_"], vars(self)["intercept_"]  # others would take it to be linear

    @property
    def model_(self) -> Model:
        """The `ogive.Model` inside."""
        return self._fitted()

    @property
    def _shapes(self) -> list[tuple[Shape, slice]]:
        return self._fitted().schema.of_kind(Shape)

    @property
    def interactions_(self) -> list[tuple[str, ...]]:
        """The pairs of columns in the model."""
        names = (tuple(axis.name for axis in shape.axes) for shape, _ in self._shapes)
        return [own for own in names if len(own) == 2]

    @property
    def edf_(self) -> dict[str, float | None]:
        """Each term's effective degrees of freedom."""
        from ogive.explanation.contributors import term_names

        shapes = [shape for shape, _ in self._shapes]
        names = term_names([[axis.name for axis in shape.axes] for shape in shapes])
        return {name: shape.edf for name, shape in zip(names, shapes, strict=True)}

    @property
    def feature_importances_(self) -> Array:
        """Each input column's share of the terms' standard deviations."""
        model = self._fitted()
        found = dict.fromkeys(model.schema.inputs, 0.0)
        for shape, span in self._shapes:
            centred = model.coef[:, span] - (model.coef[:, span] @ shape.shares)[:, None]
            for axis in shape.axes:
                found[axis.name] += np.sqrt(np.sum(centred**2 @ shape.shares)) / len(shape.axes)
        spreads = np.array(list(found.values()))
        return spreads / (spreads.sum() or 1.0)


class _WrongTypeError(InputError, TypeError):
    """scikit-learn expects a TypeError, in NumPy's words."""


def _check_matrix(X: Any) -> None:
    if issparse(X):  # which is about to be made dense
        refuse_wide(X.shape[-1])
        require_room(X.shape[0], X.shape[-1])
    elif isinstance(X, np.ndarray) and X.dtype == object:
        kinds = set(map(type, X.flat))
        if odd := sorted(kind.__name__ for kind in kinds if not issubclass(kind, Hashable)):
            raise _WrongTypeError(
                f"Each value in the X argument must be a string, a number or a date, and one is a "
                f"{odd[0]}. Convert that column, or drop it."
            )

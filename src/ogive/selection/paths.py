"""The regularisation path."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.checks import is_count, is_number, positive_numbers, require
from ogive.data.arrays import on_host
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.fitting.fitter import Fitter
from ogive.fitting.problem import Problem, problem_of
from ogive.fitting.room import require_room_to_fit
from ogive.fitting.settings import family_of, settings_of
from ogive.model.model import Model
from ogive.selection.grid import penalty_range
from ogive.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Fits from the strongest penalty to the weakest.

    Attributes
    ----------
    Cs, lambdas : ndarray of shape (n_penalties,)
        The values of C, rising, and their inverses.
    models : list of ogive.Model
    coef : ndarray of shape (n_penalties, n_outputs, n_features)
    intercept : ndarray of shape (n_penalties, n_outputs)
    names : list of str
        A name for each feature.
    n_nonzero : ndarray of shape (n_penalties,)
        How many features each fit uses.
    converged : ndarray of shape (n_penalties,)
        Which fits keep the accuracy promise.
    scale : ndarray or None
        The features' standard deviations, if they were standardised.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> ogive.path(X, y, Cs=5).coef.shape
    (5, 1, 3)
    """

    Cs: Array
    models: list[Model]
    scale: Array | None = None  # the features' standard deviations, if they were standardised
    converged: Array | None = None  # which fits keep the accuracy promise

    def __repr__(self) -> str:
        return f"<ogive path: {len(self.Cs)} fits, C from {self.Cs[0]:.3g} to {self.Cs[-1]:.3g}>"

    @property
    def lambdas(self) -> Array:
        """1/C."""
        return 1 / self.Cs

    @property
    def names(self) -> list[str]:
        """A name for each feature."""
        return self.models[0].names

    @property
    def coef(self) -> Array:
        """(penalties, outputs, features)."""
        return np.array([model.coef for model in self.models])

    @property
    def intercept(self) -> Array:
        """(penalties, outputs)."""
        return np.array([model.intercept for model in self.models])

    @property
    def n_nonzero(self) -> Array:
        """How many features each fit uses."""
        return np.array([np.count_nonzero(model.coef.any(axis=0)) for model in self.models])

    def plot(self, ax: Any = None) -> Any:
        """Draw each coefficient against the penalty.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The default is a new figure.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(200, 3))
        >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
        >>> ogive.path(X, y, Cs=5).plot().get_xscale()
        'log'
        """
        from ogive.report.curves import path

        return path(self, ax)


def path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    *,
    Cs: Any = 100,
    model: str = "logistic",
    span: float | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    **options: Any,
) -> Path:
    """Fit at a series of penalties, each from the last, and each to the accuracy promise.

    Parameters
    ----------
    X, y, sample_weight, offset
        As in an estimator's `fit`.
    l1_ratio : float, default=1.0
        1 is the lasso, 0 is ridge, and between them is the elastic net.
    Cs : int or array, default=100
        The values of C, or how many to take from the data. With an L1 term they start where the
        first coefficient is about to leave zero.
    model : "logistic" or "linear"
        The linear loss is half the squared error.
    span : float, optional
        The last C over the first. With an L1 term it is 10,000, or 100 if there are more
        features than rows.
    **options
        Any of `LogisticRegression`'s, such as `link`, `standardize` or `penalty_factor`.

    Returns
    -------
    Path

    Raises
    ------
    InputError
        If an option is unknown, or the data cannot be used as it is.

    References
    ----------
    .. [1] J. Friedman, T. Hastie and R. Tibshirani, "Regularization paths for generalized linear
       models via coordinate descent", Journal of Statistical Software 33(1), 2010.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> ogive.path(X, y, Cs=5, span=100).n_nonzero.tolist()
    [0, 2, 3, 3, 3]
    """
    require("C" not in options, "C", options.get("C"), "left out of a path. Give Cs")
    settings = settings_of(l1_ratio=l1_ratio, **options)
    require(span is None or is_number(span, 1, 1e100), "span", span, "1 or more")
    with computing(settings.n_jobs):
        problem = problem_of(Records(X, y, sample_weight, offset), family_of(model), settings)
        return fit_path(problem, Cs, span)


def fit_path(problem: Problem, Cs: Any, span: float | None = None) -> Path:
    l1_ratio, Cs = problem.settings.l1_ratio, on_host(Cs)
    require_room_to_fit(problem, penalties=Cs if is_count(Cs, 1) else np.size(Cs))
    if is_count(Cs, 1):
        low, high = penalty_range(problem, l1_ratio)
        usual = 1e4 if problem.n_rows > problem.schema.width else 1e2
        low, last = (low, low * usual) if l1_ratio else (low / 100, high * usual)
        Cs = np.geomspace(low, last if span is None else low * span, Cs)
    Cs, fitter = np.sort(positive_numbers("Cs", Cs)), Fitter(problem, continues=True)
    fits = (fitter.fit(C, l1_ratio) for C in Cs)  # one at a time, as only the models are kept
    models, troubles = map(list, zip(*((fit.model, fit.warning) for fit in fits), strict=True))
    converged = np.array([trouble is None for trouble in troubles])
    for kind in dict.fromkeys(type(trouble) for trouble in troubles if trouble):
        places = [k for k, trouble in enumerate(troubles) if type(trouble) is kind]
        warning: Any = troubles[places[0]]
        where = f"This holds for {len(places)} of the path's {len(Cs)} fits"
        warning.args = (f"{warning} {where}, the first at C={Cs[places[0]]:.3g}.",)
        warnings.warn(warning, stacklevel=3)
    return Path(Cs, models, problem.spreads if problem.settings.standardize else None, converged)

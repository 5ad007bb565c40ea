"""`LogisticNetwork`."""

from typing import Any, Self

from ogive.data.threads import computing
from ogive.estimators.classifier import Classifier
from ogive.estimators.shared import generator, warn
from ogive.fitting.network import fit_network


class LogisticNetwork(Classifier):
    """Layers of sigmoid units under a logistic output, trained by back-propagation and L-BFGS.

    It minimises ``C·Σ sᵢ·lossᵢ + Σ‖W‖²/2`` over all layers. The cost has many local minima, so
    the accuracy promise holds only with no hidden layer, where this is `LogisticRegression`.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(25,)
        The number of units in each hidden layer.
    C : float, default=None
        None is 1, or with a hidden layer and under 1,000 rows, 1,000 over their number.
    tol : float, default=1e-4
        Stop when ten iterations lower the cost by less than this share of its first value.
    max_iter : int, default=None
        None is 2,000.
    random_state : int, default=None
        Draws the first weights. None is a fixed seed.
    class_weight, standardize, positive, threshold, costs, n_jobs, verbose
        As in `LogisticRegression`.
    missing, unseen, reference, categorical, text, ngrams, formula
        As in `LogisticRegression`.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (inputs, units)
        Each layer's weights.
    intercepts_ : list of ndarray of shape (units,)
    coef_, intercept_ : ndarray
        Only with no hidden layer, since other libraries take them to mean a linear model.
    n_iter_ : int
    classes_, converged_, solver_, history_, model_
        As in `LogisticRegression`.
    coef_names_, feature_importances_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    References
    ----------
    .. [1] D. E. Rumelhart, G. E. Hinton and R. J. Williams, "Learning representations by
       back-propagating errors", Nature 323, 1986.
    .. [2] D. C. Liu and J. Nocedal, "On the limited memory BFGS method for large scale
       optimization", Mathematical Programming 45, 1989.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> ogive.LogisticNetwork().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = (25,),
        *,
        C: float | None = None,
        class_weight: Any = None,
        standardize: bool = False,
        positive: Any = None,
        threshold: float | None = None,
        costs: tuple[float, float] | None = None,
        missing: str = "error",
        unseen: str = "mean",
        reference: dict[str, Any] | None = None,
        categorical: Any = None,
        text: Any = None,
        ngrams: int = 1,
        formula: str | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the network.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs. Nothing that is passed is ever changed.
        y : array or column, optional
            The classes. Leave it out if the formula names the outcome.
        sample_weight : array or column, optional
            A weight of 2 is the same as the row twice.
        offset : array or column, optional
            Added to the last layer's output.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a parameter or the data cannot be used as it is. The message names the cause.

        Examples
        --------
        >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
        >>> [weights.shape for weights in ogive.LogisticNetwork((3,)).fit(X, y).coefs_]
        [(1, 3), (3, 1)]
        """
        request = self._read(X, y, sample_weight, offset, C=1.0 if self.C is None else self.C)
        with computing(self.n_jobs):
            problem, rng = self._problem(request), generator(self.random_state)
            fit = fit_network(problem, self.hidden_layer_sizes, self.C, rng)
            self._keep_fit(request, problem, fit)
        *hidden, output = (fit.model.coef, fit.model.intercept), *fit.model.layers
        layers = [*hidden, tuple(map(self._signed, output))]
        self.coefs_ = [weights.T for weights, _ in layers]
        self.intercepts_ = [biases for _, biases in layers]
        self.n_iter_ = len(self.history_) - 1
        warn(fit.warning)
        return self

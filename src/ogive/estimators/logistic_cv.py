"""`LogisticRegressionCV`."""

from typing import Any, Self

import numpy as np

from ogive.checks import positive_numbers, require, require_choice, require_flag
from ogive.data.arrays import is_dask, is_foreign, on_host
from ogive.data.threads import computing
from ogive.estimators.compatibility import penalty_of
from ogive.estimators.logistic import LinearClassifier
from ogive.estimators.searching import Gathering, Searching
from ogive.estimators.shared import Request, warn
from ogive.estimators.strength import UNSET, grid_of, inverse
from ogive.fitting.fitter import Fit
from ogive.fitting.problem import Problem
from ogive.inference.analysis import PENALISED
from ogive.selection.fold_problems import NAMED_SCORES, FoldScorer, default_score
from ogive.selection.outlier_rows import find_outlier_rows
from ogive.selection.validation import Candidate, Search, choose, refit
from ogive.types import Array


class LogisticRegressionCV(Searching, LinearClassifier):
    """`LogisticRegression`, with C chosen by cross-validation.

    Standardising, imputing and encoding are learned inside each fold.

    Parameters
    ----------
    Cs : int or array, default=None
        None takes values from the data, and goes on until the best is not at an edge. A count
        means that many values from 1e-4 to 1e4.
    alphas : int or array, default=None
        1/`Cs`, as scikit-learn gives them. Give one or the other. A count runs from 1e4 to 1e-4.
    l1_ratios : array, default=None
        The values of `l1_ratio` to try. None means L2 alone.
    cv : int, splitter or iterable of (train, test), default=None
        None is five shuffled, stratified folds. Folds that split any of `groups` are refused.
    scoring : str or callable, default=None
        None is minus the weighted log loss.
    rule : "best" or "1se", default="best"
        "1se" takes the strongest penalty whose score is within one standard error of the best.
    refit : bool, default=True
        False averages each fold's best coefficients, in place of a fit on all the rows. It also
        averages their `alphas` if those were given, and otherwise their values of C.
    random_state : int, default=None
        Shuffles the default folds. None is a fixed seed.
    fit_intercept, class_weight, multi_class, link, degree, standardize
        As in `LogisticRegression`.
    penalty_factor, lower_bounds, upper_bounds, positive, threshold, costs
        As in `LogisticRegression`.
    missing, unseen, reference, categorical, text, ngrams, formula
        As in `LogisticRegression`.
    solver, tol, max_iter, n_jobs, verbose, penalty, dual, intercept_scaling
        As in `LogisticRegression`.
    use_legacy_attributes : False
        Accepted for scikit-learn's sake. The attributes have only the shapes below.

    Attributes
    ----------
    C_, alpha_, l1_ratio_ : float
        The values that were chosen.
    Cs_, alphas_, l1_ratios_ : ndarray
        The values that were tried.
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
        A score is NaN for a fold that has only one class to learn from.
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_cs, n_outputs, n_features + 1)
        The intercept, if there is one, comes last.
    classes_, coef_, intercept_, converged_, solver_, history_, model_
        As in `LogisticRegression`, for the final fit.
    coef_names_, feature_importances_, n_features_in_, feature_names_in_
        As in `LogisticRegression`.

    References
    ----------
    .. [1] T. Hastie, R. Tibshirani and J. Friedman, "The Elements of Statistical Learning",
       2nd edition, 2009, section 7.10.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
    >>> model = ogive.LogisticRegressionCV(Cs=[0.001, 1], link="probit").fit(X, y)
    >>> model.C_, model.scores_.shape
    (1.0, (5, 1, 2))
    """

    _usual_scoring = "accuracy"

    def __init__(
        self,
        *,
        Cs: Any = None,
        alphas: Any = None,
        l1_ratios: Any = None,
        cv: Any = None,
        scoring: Any = None,
        rule: str = "best",
        refit: bool = True,
        fit_intercept: bool = True,
        class_weight: Any = None,
        multi_class: str = "multinomial",
        link: str = "logit",
        degree: int = 1,
        standardize: bool = False,
        penalty_factor: Any = None,
        lower_bounds: Any = None,
        upper_bounds: Any = None,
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
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        penalty: str = UNSET,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        use_legacy_attributes: Any = False,
    ) -> None:
        self._store(locals())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "Cs_" in state and "alphas_" not in state:  # saved before there were any
            self.alpha_, self.alphas_ = 1 / self.C_, 1 / self.Cs_

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, **params: Any
    ) -> Self:
        """Choose C and `l1_ratio`, and fit.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
            The inputs. Nothing that is passed is ever changed.
        y : array or column, optional
            The classes. Leave it out if the formula names the outcome.
        sample_weight : array or column, optional
            A weight of 2 is the same as the row twice.
        offset : array or column, optional
            Added to each row's linear predictor, with a coefficient fixed at 1.
        **params
            `groups` has a label for each row, or names a column of them, and each group then lies
            in one fold. With metadata routing, the rest go to the splitter and the scorer.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If a parameter or the data cannot be used as it is. The message names the cause.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(200, 3))
        >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
        >>> ogive.LogisticRegressionCV(Cs=[0.001, 1]).fit(X, y, groups=np.arange(200) // 10).C_
        1.0
        """
        require_choice("rule", self.rule, ("best", "1se"))
        require_flag("refit", self.refit)
        legacy, expected = self.use_legacy_attributes, "False, since ogive has only the new shapes"
        require(legacy in (False, UNSET), "use_legacy_attributes", legacy, expected)
        given, ratios = grid_of(self.Cs, self.alphas), self._given_ratios()
        for_splitter, for_scorer = self._routed("fit", sample_weight, params)
        request = self._read(X, y, sample_weight, offset, for_splitter.get("groups"))
        with computing(self.n_jobs):
            problem = self._problem(request)
            folds = self._folds(request, problem.dataset, for_splitter)
            scorer = self._fold_scorer(request, problem, for_scorer)
            search = Search(problem, folds, outliers=find_outlier_rows(problem), scorer=scorer)
            grid = _searched(search, given.get("Cs"), ratios)
            Cs = [candidate.C for candidate in grid[0]]
            # 1/(1/alpha) may differ from alpha in its last digit.
            alpha_of = dict(zip(Cs, given.get("alphas") or [1 / C for C in Cs], strict=True))
            candidates = [candidate for row in grid for candidate in row]
            chosen = choose(candidates, self.rule)
            best = [(chosen, None)] if self.refit else _best_of_each_fold(candidates)
            fit = refit(problem, chosen) if self.refit else _averaged(problem, best)
            means = np.mean([(c.C, alpha_of[c.C], c.l1_ratio) for c, _ in best], axis=0)
            self.C_, self.alpha_, self.l1_ratio_ = means.tolist()
            if "alphas" in given:
                self.C_ = inverse(means[1])
            else:
                self.alpha_ = 1 / self.C_
            self._keep_fit(request, problem, fit, C=self.C_, l1_ratio=self.l1_ratio_)
        self._estimates = PENALISED
        self.Cs_, self.alphas_ = np.array(Cs), np.array([alpha_of[C] for C in Cs])
        self.l1_ratios_ = np.array(ratios)
        self.scores_ = np.array([[c.scores for c in row] for row in grid]).transpose(2, 0, 1)
        fits, shape = [c.fits[k] for k in range(len(folds)) for c in candidates], self.scores_.shape
        self.n_iter_ = np.reshape([len(own.history) - 1 if own else 0 for own in fits], shape)
        paths = np.array([_aligned(own, problem) for own in fits])
        paths = paths if request.settings.fit_intercept else paths[..., :-1]
        self.coefs_paths_ = self._signed(paths.reshape(shape + paths.shape[1:]))
        warn(search.outliers.warning())
        warn(fit.warning)
        return self

    def _fold_scorer(self, request: Request, problem: Problem, params: Any) -> FoldScorer:
        if self._own_scoring is None:
            return default_score
        name = self.scoring if isinstance(self.scoring, str) and params is None else ""
        if name in NAMED_SCORES and (name != "roc_auc" or problem.outputs == 1):
            return NAMED_SCORES[name]
        return self._scoring(request, problem, params)

    def _given_ratios(self) -> list[float]:
        given = on_host(self.l1_ratios)
        require(self.penalty is not None, "penalty", None, "'l2', 'l1' or 'elasticnet'")
        ratios = positive_numbers("l1_ratios", penalty_of(self.penalty, given)[1], zero=True)
        require(ratios.max() <= 1, "l1_ratios", given, "numbers from 0 to 1")
        return ratios.tolist()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **score_params: Any) -> float:
        """The score that `scoring` names, or else the accuracy.

        Parameters
        ----------
        X : array, sparse matrix, data frame, scan or Dask data
        y : array or column, optional
            The true outcomes. Leave it out if the formula names them.
        sample_weight : array or column, optional
        **score_params
            With metadata routing, these go to the scorer.

        Returns
        -------
        float
            Higher is better.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(200, 3))
        >>> y = X @ [2, -1, 0] + rng.logistic(size=200) > 0
        >>> round(ogive.LogisticRegressionCV(Cs=2, scoring="roc_auc").fit(X, y).score(X, y), 2)
        0.9
        """
        X, y, sample_weight = self._scored(X, y, sample_weight)
        extra = self._routed("score", sample_weight, score_params)[1]
        if extra is None:
            extra = {} if sample_weight is None else {"sample_weight": sample_weight}
        scored = Gathering(self) if is_dask(X) or is_foreign(X) else self
        return self._scorer_for(self.model_, self._options["positive"])(scored, X, y, **extra)


def _searched(search: Search, Cs: list[float] | None, ratios: list[float]) -> list[list[Candidate]]:
    """A row for each ratio. Without `Cs`, each gets every C that any of them called for."""
    if Cs is not None:
        return [search.over(Cs, ratio) for ratio in ratios]
    found = {(own.C, ratio): own for ratio in ratios for own in search.explore(ratio)}
    tried = sorted({C for C, _ in found})
    return [[found.get((C, r)) or search.candidate(C, r) for C in tried] for r in ratios]


def _best_of_each_fold(candidates: list[Candidate]) -> list[tuple[Candidate, Any]]:
    """With its fit on that fold."""
    scores = np.nan_to_num([candidate.scores for candidate in candidates], nan=-np.inf)
    best = [(candidates[j], candidates[j].fits[k]) for k, j in enumerate(scores.argmax(axis=0))]
    return [(candidate, fit) for candidate, fit in best if fit]


def _averaged(problem: Problem, best: list[tuple[Candidate, Any]]) -> Fit:
    fits = [fit for _, fit in best]
    mean = np.mean([_aligned(fit, problem) for fit in fits], axis=0)
    warning = next((fit.warning for fit in fits if fit.warning), None)
    model = problem.model_of(mean[:, :-1], mean[:, -1])
    methods = ", ".join(dict.fromkeys(fit.method for fit in fits))
    return Fit(model, mean, fits[0].histories, warning, methods)


def _aligned(fit: Fit | None, whole: Problem) -> Array:
    """A fold's coefficients and then its intercept, with zeros for the levels that it lacks."""
    if fit is None:
        return np.full((whole.outputs, whole.schema.width + 1), np.nan)
    model = fit.model
    both = np.column_stack([model.coef, model.intercept, 0 * model.intercept])
    if model.schema.terms is None:
        return both[:, :-1]
    places = {name: j for j, name in enumerate(model.names)}
    return both[:, [*(places.get(name, -1) for name in whole.schema.names), -2]]

"""Absorbed effects against fixest, and a survey against svyglm, with standard errors."""

from functools import partial

import numpy as np

from benchmarks.in_r import InR
from benchmarks.race import InferenceRace


def _terms(columns):
    return " + ".join(f"x{j}" for j in range(columns))


def _frame(rng, X, effects, **others):
    import pandas as pd

    z = X @ rng.normal(size=X.shape[1]) / np.sqrt(X.shape[1]) + effects
    columns = {f"x{j}": own for j, own in enumerate(X.T)}
    return pd.DataFrame(columns | others | {"y": (rng.logistic(size=len(z)) < z).astype(int)})


def panel(rows, columns, firms, years):
    """Unbalanced, with columns that are correlated with the effects."""
    rng = np.random.default_rng(0)
    firm, year = rng.integers(firms, size=rows), rng.integers(years, size=rows)
    effects = rng.normal(size=firms)[firm] + rng.normal(size=years)[year] / 2
    X = rng.normal(size=(rows, columns)) + effects[:, None] / 4
    return _frame(rng, X, effects, firm=firm, year=year)


def survey(rows, columns, strata):
    rng = np.random.default_rng(0)
    psu = rng.integers(3 * strata, size=rows)
    design = {"psu": psu, "stratum": psu // 3, "w": rng.lognormal(size=rows)}
    effects = rng.normal(size=3 * strata)[psu] / 2
    return _frame(rng, rng.normal(size=(rows, columns)), effects, **design)


def _ours(formula, frame, **options):
    import ogive

    return ogive.logistic(formula, frame, **options).table()[["estimate", "std_error"]].to_numpy()


def _absorbed(title, target, shape, cluster=None):
    formula = f"y ~ {_terms(shape[1])} | firm + year"
    # Without K.adj, fixest's classical errors are those of glm with a dummy for each group.
    errors = f"cluster = ~{cluster}" if cluster else 'vcov = "iid", ssc = ssc(K.adj = FALSE)'
    code = f"""
        fit <- feglm({formula}, d, binomial, {errors}, notes = FALSE,
                     nthreads = parallel::detectCores())
        cbind(coef(fit), se(fit))"""
    ours = partial(_ours, formula, cluster=cluster)
    return InferenceRace(
        title, target, partial(panel, *shape), ours, {"feglm": InR("fixest", code)}
    )


_SURVEY = f"y ~ {_terms(10)}"
_SVYGLM = f"""
    fit <- svyglm({_SURVEY}, svydesign(~psu, strata = ~stratum, weights = ~w, data = d),
                  family = quasibinomial)
    coef(summary(fit))[, 1:2]"""
_DESIGN = {"weights": "w", "weight_type": "sampling", "cluster": "psu", "strata": "stratum"}

RACES = {
    "absorbed": _absorbed(
        "Absorbed: 1M × 10, 20,000 and 60 levels", 10, (1_000_000, 10, 20_000, 60)
    ),
    "absorbed-large": _absorbed(
        "Absorbed and clustered: 1M × 5, 50,000 and 20,000 levels",
        10,
        (1_000_000, 5, 50_000, 20_000),
        "firm",
    ),
    "survey": InferenceRace(
        "Survey: 200k × 10, 600 clusters in 200 strata",
        10,
        partial(survey, 200_000, 10, 200),
        partial(_ours, _SURVEY, **_DESIGN),
        {"svyglm": InR("survey", _SVYGLM)},
    ),
}

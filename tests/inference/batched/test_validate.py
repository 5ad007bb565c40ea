import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from scipy.stats import ks_2samp
from sklearn.metrics import log_loss, roc_auc_score

import ogive
from ogive.inference.batched import refits
from ogive.inference.batched.refits import refits_of

RMS = json.loads(Path(__file__).with_name("r_validate.json").read_text())
N, COLUMNS = 120, ["apparent", "training", "test", "optimism", "corrected"]


def wave(k):
    return (np.sin(k * np.arange(1, N + 1) ** 2.0) * 1000) % 1


D = pd.DataFrame({"a": wave(1), "b": wave(2), "f": np.array([*"pqr"])[(3 * wave(3)).astype(int)]})
D["amount"] = 2 * D.a - D.b + (D.f == "q") + logit(wave(4)) / 2
D = D.assign(event=(D.amount > 0.8) * 1, level=np.searchsorted([0, 0.8, 1.6], D.amount))
D = D.assign(g=np.arange(N) // 4, h=np.arange(N) // 20, w=1 + np.arange(N) % 3)
RESAMPLES = [(N * wave(10 + k)).astype(int) for k in range(1, 13)]
CLUSTERS = [(4 * (own[:30, None] // 4) + np.arange(4)).ravel() for own in RESAMPLES[:3]]
BINARY = {"gini": "Dxy", "brier": "B"}
LINE = {"calibration_intercept": "Intercept", "calibration_slope": "Slope"}


def table(fit, *arguments):
    return fit.validate(*arguments).table().set_index("measure")


@pytest.mark.parametrize(
    ("case", "function", "formula", "names"),
    [
        ("logistic", ogive.logistic, "event ~ rcs(a, 3) + b + f", BINARY | LINE),
        ("tied", ogive.logistic, "event ~ f", BINARY | LINE),
        ("linear", ogive.linear, "amount ~ a + b + f", {"r2": "R-square", "mse": "MSE"} | LINE),
        (
            "ordinal",
            ogive.ordinal,
            "level ~ a + b + f",
            {"gini": "Dxy", "calibration_slope": "Slope"},
        ),
    ],
)
def test_the_same_resamples_give_the_answers_of_rms(case, function, formula, names):
    found = table(function(formula, D), RESAMPLES)
    for ours, theirs in names.items():
        assert_allclose(found.loc[ours, COLUMNS], RMS[case][theirs], 0, 2e-6, err_msg=ours)


def by_hand(fit_to, measure, resamples):
    """The mean measure on each resample and on the original rows, of a fit to that resample."""
    fits = [(fit_to(own := D.iloc[rows]), own) for rows in resamples]
    return np.mean([(measure(fit, own), measure(fit, D)) for fit, own in fits], axis=0)


def brier(fit, d):
    return np.average(np.square(fit.predict(d) - d.event))


def ks(fit, d):
    p = fit.predict(d).round(12)
    return ks_2samp(p[d.event == 1], p[d.event == 0], method="asymp").statistic


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("event ~ a + f", {"link": "probit"}),
        ("event ~ a + f", {"link": "cloglog", "positive": 1}),
        ("event ~ a + f", {"firth": True}),
        ("event ~ 0 + a + offset(b)", {}),
        ("event ~ a + I(2 * a) + b", {}),
        ("event ~ s(a, k = 4) + f", {}),
    ],
)
def test_each_model_is_refitted_as_it_would_be_by_hand(formula, options):
    def fit_to(d):
        return ogive.logistic(formula, d, **options)

    found = table(fit_to(D), RESAMPLES[:2])
    for measure in (brier, ks):
        expected = by_hand(fit_to, measure, RESAMPLES[:2])
        assert_allclose(found.loc[measure.__name__, ["training", "test"]], expected, 0, 1e-5)


def test_several_classes():
    def fit_to(d):
        return ogive.logistic("f ~ amount + a", d)

    expected = by_hand(fit_to, lambda fit, d: log_loss(d.f, fit.predict(d)), RESAMPLES[:3])
    found = table(fit_to(D), RESAMPLES[:3])
    assert_allclose(found.loc["log_loss", ["training", "test"]], expected, 1e-5)


def renamed(d):
    return d.assign(g=np.arange(len(d)) // 4)


def test_a_group_that_is_drawn_twice_is_two_groups():
    def fit_to(d):
        return ogive.linear("amount ~ a + (1 | g)", renamed(d.assign(amount=d.amount + d.g % 3)))

    def mse(fit, d):
        intercept, slope = fit.table().estimate
        return np.mean(np.square(d.amount + d.g % 3 - intercept - slope * d.a))

    found = table(fit_to(D), CLUSTERS)
    assert_allclose(found.loc["mse", ["training", "test"]], by_hand(fit_to, mse, CLUSTERS), 1e-5)


def test_matched_sets_are_scored_within_each_set():
    def fit_to(d):
        return ogive.logistic("event ~ a + b + strata(g)", renamed(d))

    def auc(fit, d):
        d = renamed(d).assign(z=d[["a", "b"]].to_numpy() @ fit.table().estimate.to_numpy())
        sets = [own for _, own in d.groupby("g") if own.event.nunique() == 2]
        pairs = [own.event.sum() * (4 - own.event.sum()) for own in sets]
        return np.average([roc_auc_score(own.event, own.z) for own in sets], weights=pairs)

    fit = fit_to(D)
    resample = fit.rows.searchsorted(CLUSTERS[0][np.isin(CLUSTERS[0], fit.rows)])
    found = table(fit, [resample])
    assert_allclose(found.loc["auc", ["training", "test"]], by_hand(fit_to, auc, CLUSTERS[:1]))


def test_copies_of_a_row_in_one_cluster_add_nothing():
    copies = D.assign(row=np.arange(N)).iloc[np.arange(3 * N) // 3]
    fit = ogive.logistic("event ~ a + b + f", copies, cluster="row")
    tripled = [(3 * own[:, None] + np.arange(3)).ravel() for own in RESAMPLES]
    expected = table(ogive.logistic("event ~ a + b + f", D), RESAMPLES)
    assert_allclose(table(fit, tripled)[COLUMNS], expected[COLUMNS], 0, 1e-6)
    drawn = refits_of(fit)
    weights = drawn.weights(drawn.units.draw(np.random.default_rng(0))).reshape(N, 3)
    assert weights.sum() == 3 * N
    assert not np.ptp(weights, axis=1).any()
    with pytest.raises(ogive.InputError, match="splits some clusters"):
        fit.validate(RESAMPLES)


def test_a_survey_is_drawn_within_strata_and_gives_the_variance_of_its_design():
    design = {"weights": "w", "weight_type": "sampling", "cluster": "g", "strata": "h"}
    inside = (D.g % 5 > 0).to_numpy()  # which leaves a cluster of each stratum empty
    fit = ogive.linear("amount ~ 1", D, subpopulation=inside, **design)
    drawn, rng = refits_of(fit), np.random.default_rng(0)
    draws = np.array([drawn.units.draw(rng) for _ in range(2000)])
    assert (draws.reshape(-1, 6, 5).sum(axis=2) == 4).all()
    weights = np.array(list(map(drawn.weights, draws)))
    totals = weights @ (D.amount[inside] - fit.table().estimate[0]) / D.w[inside].sum()
    assert_allclose(totals.std(), fit.table().std_error[0], 0.05)


def test_counts_are_drawn_as_the_observations_that_they_stand_for():
    counts = D.groupby(["f", "w"]).event.agg(s="sum", n="size").reset_index()
    cells = D.groupby(["f", "w", "event"]).size().rename("n").reset_index()
    whole, *others = (
        table(fit, 400).loc[["auc", "brier"]]
        for fit in (
            ogive.logistic("event ~ f + w", D),
            ogive.logistic("cbind(s, n - s) ~ f + w", counts),
            ogive.logistic("event ~ f + w", cells, weights="n", weight_type="frequency"),
        )
    )
    for own in others:
        assert_allclose(own.apparent, whole.apparent, 1e-6)
        assert (abs(own.optimism - whole.optimism) < 5 * whole.simulation_error).all()


def test_resamples_that_separate_or_lack_a_level_are_counted():
    d = D.assign(rare=D.index.isin([*D.index[D.event == 1][:2], *D.index[D.event == 0][:1]]))
    with pytest.warns(ogive.DataWarning, match="could not be fitted"):
        found = ogive.logistic("event ~ a + rare", d).validate(RESAMPLES)
    classes = [d.iloc[rows].query("rare").event.nunique() for rows in RESAMPLES]
    assert (found.failed, found.separated) == (classes.count(0), classes.count(1))
    assert found.separated
    assert set(found.table().resamples) == {classes.count(2)}
    assert f"{found.separated} were left out. Its classes are separated." in repr(found)


def test_a_measure_that_many_resamples_lack_is_warned_of():
    fit = ogive.logistic(np.arange(8.0)[:, None], [0, 0, 0, 1, 0, 1, 1, 1], firth=True)
    with pytest.warns(ogive.DataWarning, match="no value of 'calibration_intercept'"):
        assert fit.validate(6).separated == 0


def test_the_seed_alone_decides(monkeypatch):
    first, again, other = (
        table(ogive.logistic("event ~ a + f", D, n_jobs=jobs), 250, seed)
        for jobs, seed in ((1, 5), (2, 5), (1, 6))
    )
    assert_array_equal(first, again)
    assert (first.optimism != other.optimism).all()
    fit = ogive.logistic("event ~ a + f", D)
    stacked = table(fit, 5)
    monkeypatch.setattr(refits, "_WIDEST", 0)
    assert_allclose(table(fit, 5), stacked, 0, 1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(([bad], "from 2 to 100,000") for bad in (0, 1, True, 2.5, "9", 10**7, [], None)),
        *(([[bad]], "from 0 to 119") for bad in ([N], [-1], [0.5], 3, [])),
        *(([9, bad], "seed") for bad in (-1, 0.5, None)),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ogive.InputError, match=message):
        ogive.logistic("event ~ a", D).validate(*arguments)


def test_absorbed_effects_are_refused():
    with pytest.raises(ogive.InputError, match="no predictions to validate"):
        ogive.linear("amount ~ a | g", D).validate()

"""Each link with each way of giving the rows, against SciPy's optimiser on the plain likelihood."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, stats

import ogive
from ogive.data.records import Records
from ogive.data.threads import computing
from ogive.families import GAUSSIAN, LOGIT
from ogive.fitting.dataset import read_dataset
from ogive.fitting.fitter import Fitter
from ogive.fitting.network import fit_network
from ogive.fitting.problem import Problem, problem_of
from ogive.fitting.reading import Reader
from ogive.fitting.settings import Settings

DISTRIBUTIONS = {"probit": stats.norm, "cloglog": stats.gumbel_l}
RNG = np.random.default_rng(0)
X = RNG.normal([0, 5, -1], size=(300, 3))
Y = (RNG.gumbel(size=300) < X @ [1, -0.5, 0] + 2).astype(int)
WEIGHT, OFFSET = RNG.uniform(0.2, 3, 300), RNG.normal(size=300) / 2

each_link = pytest.mark.parametrize("link", DISTRIBUTIONS)


def optimum(link, y=Y, weight=1.0, offset=0.0, C=np.inf):
    F = DISTRIBUTIONS[link]

    def cost(theta):
        z = theta[0] + X @ theta[1:] + offset
        loss = -np.sum(weight * (y * F.logcdf(z) + (1 - y) * F.logsf(z)))
        return (loss + theta[1:] @ theta[1:] / 2 / C) / len(X)

    return optimize.minimize(cost, np.zeros(4), jac="3-point", tol=1e-9).x


def fitted(given, C=np.inf, shares=False, **options):
    settings = Settings(tol=1e-8, **options)
    with computing():
        dataset = read_dataset(given, Reader(LOGIT, settings.encoding, shares=shares))
        return Fitter(Problem(dataset, settings)).fit(C, 0.0)


def assert_is(fit, expected):
    assert fit.warning is None
    assert_allclose(np.r_[fit.model.intercept, fit.model.coef[0]], expected, atol=2e-5)


@each_link
@pytest.mark.parametrize("C", [0.05, np.inf])
def test_weights_offsets_and_class_weights(link, C):
    fit = fitted(Records(X, Y, WEIGHT, OFFSET), C, link=link, class_weight={1: 3})
    assert_is(fit, optimum(link, Y, WEIGHT * (1 + 2 * Y), OFFSET, C))


@each_link
def test_a_class_weight_that_rounds_its_share_to_one(link):
    assert fitted(Records(X, Y), 1.0, link=link, class_weight={1: 1e18}).warning is None


@each_link
def test_a_large_offset_moves_only_the_intercept(link):
    fit = fitted(Records(X, Y, offset=OFFSET + 40), link=link)
    assert_is(fit, optimum(link, offset=OFFSET) - [40, 0, 0, 0])


@each_link
def test_the_positive_class_is_the_one_that_is_modelled(link):
    assert_is(fitted(Records(X, Y), link=link, positive=0), optimum(link, 1 - Y))


@each_link
def test_shares_of_successes(link):
    trials = 1 + np.arange(300) % 5
    successes = np.random.default_rng(1).binomial(trials, 0.2 + 0.7 * Y)
    fit = fitted(Records(X, successes, WEIGHT, trials=trials), shares=True, link=link)
    assert_is(fit, optimum(link, successes / trials, trials * WEIGHT))


@each_link
@pytest.mark.parametrize("storage", ["sparse", "dask", "scan"])
def test_other_storage(link, storage, tmp_path, monkeypatch):
    monkeypatch.setattr("ogive.data.blocks.centring._SMALL", 0)
    if storage == "scan":
        pd.DataFrame(X, columns=list("abc")).assign(y=Y, w=WEIGHT).to_csv(
            tmp_path / "rows.csv", index=False
        )
        given = Records(ogive.scan(tmp_path / "rows.csv"), "y", "w")
    else:
        given = Records(
            da.from_array(X, 110) if storage == "dask" else sparse.csr_array(X), Y, WEIGHT
        )
    assert_is(fitted(given, link=link), optimum(link, weight=WEIGHT))


@each_link
def test_refusals_name_the_link(link):
    three = Records(X, np.arange(300) % 3)
    for multi_class in ("multinomial", "ovr"):
        with pytest.raises(ogive.InputError, match=f"{link} link needs .* two classes.* has 3"):
            problem_of(three, LOGIT, Settings(link=link, multi_class=multi_class))
    with pytest.raises(ogive.InputError, match=f"{link} link needs .* is a quantity"):
        problem_of(three, GAUSSIAN, Settings(link=link))
    with pytest.raises(ogive.InputError, match="'link' parameter must be 'logit' for a network"):
        fit_network(problem_of(Records(X, Y), LOGIT, Settings(link=link)), 3, None, RNG)
    with pytest.raises(ogive.InputError, match="'link' parameter must be one of 'logit'"):
        Settings(link=link.upper())


@each_link
def test_separation_against_the_whole_linear_program(link):
    """Can the signed linear predictors, each kept from 0 to 1, sum to anything?"""
    answers = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows, y = rng.integers(0, 3, (11, 4)) * 1.0, rng.permutation(11) % 2
        signed = np.column_stack([np.ones(11), rows]) * (2 * y[:, None] - 1)
        sides, limits = np.vstack([-signed, signed]), np.repeat([0, 1], 11)
        answers.append(
            optimize.linprog(-signed.sum(0), sides, limits, bounds=(None, None)).fun < -0.5
        )
        with computing():
            fit = Fitter(problem_of(Records(rows, y), LOGIT, Settings(link=link))).fit(np.inf, 0.0)
        assert type(fit.warning) is (ogive.SeparationWarning if answers[-1] else type(None)), seed
    assert 5 < sum(answers) < 35


@each_link
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("copies", [1, 20])
def test_a_few_rows_of_either_class_that_a_difference_separates(link, side, copies):
    rows, y = np.tile(np.column_stack([X, X[:, 1]]), (copies, 1)), np.tile(Y, copies)
    rows[np.flatnonzero(y == side)[:4], 3] += 0.5
    with computing():
        fit = Fitter(problem_of(Records(rows, y), LOGIT, Settings(link=link))).fit(np.inf, 0.0)
    assert sorted(fit.warning.columns) == ["x1", "x3"]

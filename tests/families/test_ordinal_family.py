"""The ordinal family agrees with SciPy's distributions and with itself, far into the tails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ogive.expressions import NUMPY, substitute
from ogive.families import FAMILIES, LINKS

CUTS = np.array([-2.0, -0.5, -0.499, 1.5])
Z = np.array([-700, -320, -30, -9, -2.2, -0.6, 0, 0.4, 1.5, 4, 12, 30, 320, 700])
DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


@pytest.fixture(params=LINKS)
def family(request):
    return FAMILIES["ordinal", request.param].with_parameters({"cuts": CUTS})


def test_probabilities_are_differences_of_the_distribution(family):
    known, edges = DISTRIBUTIONS[family.link], np.r_[-np.inf, CUTS, np.inf] - Z[3:-3, None]
    expected = np.where(edges[:, 1:] < 0, np.diff(known.cdf(edges)), -np.diff(known.sf(edges)))
    assert_allclose(family.probabilities(Z[3:-3]), expected, 1e-10)
    assert_allclose(family.probabilities(Z).sum(axis=1), 1, 1e-13)
    assert np.isfinite(family.log_probabilities(Z[2:-2])).all()
    assert_array_equal(family.choices(Z[3:-3], 0.5), expected.argmax(axis=1))
    assert np.isnan(family.probabilities(np.array([np.nan, 0]))[0]).all()


def test_the_expressions_are_the_probabilities(family):
    with np.errstate(all="ignore"):
        found = substitute(NUMPY | {"constant": np.float64}, family.inverse_link(), Z)
    assert_allclose(np.column_stack(found), family.probabilities(Z), 1e-8, 1e-280)


@pytest.mark.parametrize("level", range(5))
def test_the_derivatives_by_both_ends(family, level):
    z, step = Z[3:-3], 1e-7
    y = np.full(len(z), level)

    def moved(k, by):
        cuts = CUTS + by * (np.arange(len(CUTS)) == k)
        return np.array(family.with_parameters({"cuts": cuts}).loss().interval(z, y)[:3])

    at = family.loss().interval(z, y)
    upper, lower = ((moved(k, step) - moved(k, -step)) / (2 * step) for k in (level, level - 1))
    assert_allclose(upper, [at.upper, at.upper_bend + at.tie, -at.tie], 1e-4, 1e-5)
    assert_allclose(lower, [at.lower, -at.tie, at.lower_bend + at.tie], 1e-4, 1e-5)


@pytest.mark.parametrize("cuts", [[], [1, 1], [2, 1], [0, np.inf], [[0, 1]]])
def test_cuts_must_rise(family, cuts):
    with pytest.raises(ValueError, match="not rising"):
        family.with_parameters({"cuts": cuts})

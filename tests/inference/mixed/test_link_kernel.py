"""The compiled probit and cloglog, against the families' own formulas."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ogive.families.cloglog import Cloglog
from ogive.families.probit import Probit
from ogive.inference.mixed.rows import CompiledLinkLosses, LinkLosses

FAR = np.array([49, 51, 100, 299, 400, 1e6])
Z = np.r_[np.linspace(-25, 25, 1000), FAR, -FAR]
EACH_LINK = pytest.mark.parametrize("family", [Probit(), Cloglog()])
EACH_OUTCOME = pytest.mark.parametrize("y", [0.0, 1.0, 0.3])


@EACH_LINK
@EACH_OUTCOME
def test_a_mixed_models_rows(family, y):
    weight = np.linspace(1, 3, len(Z))
    piece = SimpleNamespace(y=np.full(len(Z), y), weight=weight, weighted=weight.__mul__)
    found, expected = (kind(family, piece, Z) for kind in (CompiledLinkLosses, LinkLosses))
    for name in ("losses", "slopes", "observed", "expected", "bends"):
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-10, 1e-60)


@EACH_LINK
@EACH_OUTCOME
def test_a_plain_fits_loss(family, y):
    z, y = Z[None], np.full(len(Z), y)

    def results(loss):
        curvatures = loss.curvature(z, y), loss.expected().curvature(z, y)
        return *loss.evaluate(z, y), *curvatures, *loss.movement(z, 0.1 + 0 * z)

    assert_allclose(results(family.loss(1, compiled=True)), results(family.loss()), 1e-9, 1e-60)

"""The logit's loss and three derivatives for each row."""

import numpy as np

from ogive.kernels import formulas, scoring  # noqa: F401 (`scoring` compiles the formulas)
from ogive.kernels.compiler import kernel
from ogive.types import Array


@kernel
def logit_derivatives(z: Array, y: Array, out: Array) -> None:
    """`out` has a row for the loss, and one for each derivative by z."""
    losses, slopes, curvatures, bends = out[0], out[1], out[2], out[3]
    for i in range(np.uint64(len(z))):
        own = z[i]
        losses[i], slopes[i] = formulas.binomial(own, y[i])
        e = formulas.exp_negative(np.copysign(1.0, own) * own)  # as in `binomial`, so found once
        larger = 1.0 / (1.0 + e)  # of the two probabilities
        curvatures[i] = e * larger * larger
        bends[i] = np.copysign(curvatures[i] * (1.0 - e) * larger, -own)

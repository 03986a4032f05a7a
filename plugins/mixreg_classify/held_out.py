"""Distances to the classes as they would be without the row itself, in closed form.

For a row of class g at squared distance D_g, with w = n_g / (n_g − 1) and divisor ν, removing
the row multiplies the scatter matrix's determinant by t = 1 − w D_g / ν.
"""

import math

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel

_LEAST_SHRINKAGE = 1e-10


@kernel()
def leave_out_of_pooled(
    distances: Floats, codes: Ints, sizes: Ints, divisor: int, between: Floats
) -> None:
    """Update squared distances in place. ``between`` holds those between the class means."""
    shrunk = (divisor - 1) / divisor
    for i in range(len(codes)):
        g = codes[i]
        own = distances[i, g]
        w = sizes[g] / max(1, sizes[g] - 1)
        t = max(1 - w * own / divisor, _LEAST_SHRINKAGE)
        gain = w / (divisor * t)
        for h in range(len(sizes)):
            product = 0.5 * (own + distances[i, h] - between[g, h])  # (x − μ_h)ᵀ Σ⁻¹ (x − μ_g)
            distances[i, h] = shrunk * (distances[i, h] + gain * product * product)
        distances[i, g] = shrunk * w * w * own / t if sizes[g] > 1 else math.inf


@kernel()
def leave_out_of_own(distances: Floats, codes: Ints, sizes: Ints, divisors: Ints, d: int) -> None:
    """Update squared distances in place, adding the change in the covariance's log determinant."""
    for i in range(len(codes)):
        g = codes[i]
        own, w = distances[i, g], sizes[g] / (sizes[g] - 1)
        shrunk = (divisors[g] - 1) / divisors[g]
        t = max(1 - w * own / divisors[g], _LEAST_SHRINKAGE)
        distances[i, g] = shrunk * w * w * own / t + math.log(t) - d * math.log(shrunk)

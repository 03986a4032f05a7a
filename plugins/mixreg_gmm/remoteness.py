"""A quick lower bound on the Mahalanobis distances of rows from a component.

For any unit vector v, ‖W c‖ ≥ abs(vᵀ W c), where W is the whitener and c a centred row. Given the
bearing Wᵀv, that takes d products and not d²/2. It is close if v points at the rows.
"""

import math

from mixreg import lanes
from mixreg.arrays import Floats
from mixreg.lanes import Lanes, fma, load
from mixreg_gmm.matrices import inlined_kernel, small_kernel


@small_kernel
def take_bearings(means: Floats, whiteners: Floats, j: int, bearings: Floats) -> None:
    """Set ``bearings[j, k]`` to point from each component k at the mean of component j.

    Its last entry is minus its product with the mean of k. If rounding would swamp that, it is 0.
    """
    g, d, width = whiteners.shape
    for k in range(g):
        squares = 0.0
        for a in range(d):
            first = 0 if width > 1 else a
            v = bearings[j, k, a] = 0.0
            for b in range(first, a + 1):
                v += whiteners[k, a, b - first] * (means[j, b] - means[k, b])
            for b in range(first, a + 1):
                bearings[j, k, b] += whiteners[k, a, b - first] * v
            squares += v * v
        size = bearings[j, k, d] = 0.0
        for a in range(d):
            bearings[j, k, d] -= bearings[j, k, a] * means[k, a]
            size += abs(bearings[j, k, a] * means[k, a])
        scale = 1.0 / math.sqrt(squares) if max(1.0, 1e-24 * size * size) < squares else 0.0
        for a in range(d + 1):
            bearings[j, k, a] *= scale


@inlined_kernel
def squares_at_least(strips: Floats, s: int, bearings: Floats, j: int, k: int) -> Lanes:
    """The bound on the squared distances from component k, for a strip that lies near j."""
    along = lanes.full(bearings[j, k, -1])
    for a in range(strips.shape[1]):
        along = fma(load(strips, s, a), bearings[j, k, a], along)
    return along * along

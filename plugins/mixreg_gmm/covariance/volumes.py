"""Variances along given axes, under each constraint on the components' volumes and shapes.

``spreads[k, j]`` is component k's scatter along its axis j. Each rule sets ``variances`` to
λₖ aₖⱼ, a volume times a shape whose geometric mean is 1.
"""

from mixreg.arrays import Floats
from mixreg_gmm.kernels.matrices import geometric_mean, small_kernel
from mixreg_gmm.state import MOST_PASSES, OK, SINGULAR, TAU, Memory


@small_kernel
def both_equal(spreads: Floats, sizes: Floats, variances: Floats) -> None:
    """λ a = Σₖ spreadsₖ / N"""
    g, d = spreads.shape
    for j in range(d):
        spread = size = 0.0
        for k in range(g):
            spread += spreads[k, j]
            size += sizes[k]
        for k in range(g):
            variances[k, j] = spread / size


@small_kernel
def both_vary(spreads: Floats, sizes: Floats, variances: Floats) -> None:
    """λₖ aₖ = spreadsₖ / nₖ"""
    for k in range(len(spreads)):
        for j in range(spreads.shape[1]):
            variances[k, j] = spreads[k, j] / sizes[k]


@small_kernel
def equal_volume(spreads: Floats, sizes: Floats, variances: Floats) -> None:
    """aₖ = spreadsₖ / gm(spreadsₖ), and λ = Σₖ gm(spreadsₖ) / N"""
    g, d = spreads.shape
    total = size = 0.0
    for k in range(g):
        mean = geometric_mean(spreads[k])
        total += mean
        size += sizes[k]
        for j in range(d):
            variances[k, j] = spreads[k, j] / mean
    for k in range(g):
        for j in range(d):
            variances[k, j] *= total / size


@small_kernel
def equal_shape(
    spreads: Floats, sizes: Floats, variances: Floats, memory: Memory, tiny: float
) -> int:
    """Alternate λₖ = Σⱼ (spreadsₖⱼ / aⱼ) / (nₖ d) and a ∝ Σₖ spreadsₖ / λₖ, warm-started."""
    g, d = spreads.shape
    shape, volumes, pooled = memory.shapes[0], memory.volumes, variances[0]
    for _ in range(MOST_PASSES):
        change = 0.0
        for j in range(d):
            pooled[j] = 0.0
        for k in range(g):
            volume = 0.0
            for j in range(d):
                volume += spreads[k, j] / shape[j]
            volume /= sizes[k] * d
            if not volume > tiny:
                return SINGULAR
            change = max(change, abs(volume - volumes[k]) / (1.0 + volume))
            volumes[k] = volume
            for j in range(d):
                pooled[j] += spreads[k, j] / volume
        mean = geometric_mean(pooled)
        if not mean > tiny:
            return SINGULAR
        for j in range(d):
            change = max(change, abs(pooled[j] / mean - shape[j]) / (1.0 + pooled[j] / mean))
            shape[j] = pooled[j] / mean
        if change <= TAU:
            for k in range(g):
                for j in range(d):
                    variances[k, j] = volumes[k] * shape[j]
            return OK
    return SINGULAR


@small_kernel
def check(variances: Floats, least_volume: float, least_shape: float, least: float) -> int:
    """SINGULAR unless every λₖ, every aₖⱼ and every λₖ aₖⱼ is above its bound."""
    for k in range(len(variances)):
        volume = geometric_mean(variances[k])
        if not volume > least_volume:
            return SINGULAR
        for j in range(variances.shape[1]):
            if not variances[k, j] > max(least_shape * volume, least):
                return SINGULAR
    return OK

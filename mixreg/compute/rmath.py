"""Arithmetic that must round as R's does, because ties are decided by the last bit.

R on x86 sums in the x87's long double, whose significand has 64 bits. NumPy's has 53 on Windows
and 113 on ARM Linux, so here such a number is held as two doubles, high + low.
"""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.compiled import kernel

_EXPONENT_BITS = 0x7FF << 52


def column_sums(values: Floats, divisors: Floats | float = 1.0) -> Floats:
    """R's ``colSums`` without the gaps; with their counts as ``divisors``, its ``colMeans``."""
    high, low = np.zeros((2, values.shape[1]))
    _sum_and_divide(np.require(values, np.float64, ["C", "W"]), high + divisors, high, low)
    return np.asarray(high)


def centre_and_scale(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The column means and standard deviations that R's ``scale`` uses, skipping gaps.

    A weight of 2 counts as two rows.
    """
    observed = ~np.isnan(values)
    counts = observed.sum(axis=0) if weights is None else weights @ observed

    def weighted(terms: Floats) -> Floats:
        return terms if weights is None else weights[:, None] * terms

    centre = column_sums(weighted(values), counts)
    squares = column_sums(weighted((values - centre) ** 2))
    return centre, np.sqrt(squares / np.maximum(1, counts - 1))


@kernel()
def _sum_and_divide(values: Floats, divisors: Floats, high: Floats, low: Floats) -> None:
    """Leaves the results in ``high``. Each step rounds to 64 bits, and the last one then to 53."""
    for i in range(len(values)):
        for j in range(len(high)):
            term = 0.0 if math.isnan(values[i, j]) else values[i, j]
            rough, error = _two_sum(high[j], term)
            rest, beyond = _two_sum(error, low[j])
            high[j], low[j] = _round_to_64_bits(rough, rest, beyond)
    for j in range(len(high)):
        # The remainder is exact for a whole divisor below 2⁴⁰ (Dekker's product).
        quotient = high[j] / divisors[j]
        (a, b), (c, d) = _halves(quotient), _halves(divisors[j])
        product = quotient * divisors[j]
        remainder = high[j] - product - (a * c - product + a * d + b * c + b * d) + low[j]
        rough, rest = _round_to_64_bits(quotient, remainder / divisors[j], 0.0)
        high[j] = rough + rest if math.isfinite(rest) else quotient


@kernel()
def _round_to_64_bits(rough: float, rest: float, beyond: float) -> tuple[float, float]:
    """rough + rest + beyond, with ties to even. ``beyond`` is so small that it only breaks ties."""
    high, low = _two_sum(rough, rest)
    # Just inside a power of two, the sum has the exponent of the double before it.
    bits = np.float64(high).view(np.int64) - (low != 0 and (low < 0) != (high < 0))
    power = np.int64(bits & _EXPONENT_BITS).view(np.float64)
    rounder = power * (1.5 * 2.0**-11)  # Its last bit is the sum's 64th.
    rounded = low + rounder - rounder
    lost = low - rounded
    if abs(lost) == power * 2.0**-64 and beyond != 0 and (lost < 0) == (beyond < 0):
        rounded += 2 * lost
    return (high, rounded) if math.isfinite(rough) else (rough, 0.0)


@kernel()
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """a + b, and exactly what rounding took from it (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@kernel()
def _halves(x: float) -> tuple[float, float]:
    """Two parts of 26 bits, whose products are exact (Veltkamp)."""
    spread = x * (2.0**27 + 1)
    upper = spread - (spread - x)
    return upper, x - upper

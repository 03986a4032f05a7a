"""R's long-double sums, against exact fractions that are rounded as the x87 rounds."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixreg.compute.rmath import column_sums


def to_64_bits(x):
    exponent = abs(x.numerator).bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    unit = Fraction(2) ** (exponent - 63)
    return round(x / unit) * unit


def as_the_x87(terms, divisor=1):
    total = Fraction(0)
    for term in terms:
        total = to_64_bits(total + Fraction(term))
    return float(to_64_bits(total / divisor))


# Sums of a few powers of two fall on ties, and beside powers of two, where rounding goes wrong.
powers = st.builds(
    lambda sign, exponent: sign * 2.0**exponent,
    st.sampled_from([-1, 1]),
    st.sampled_from([0, -1, -11, -52, -53, -54, -62, -63, -64, -65, -66, -105, -116, -117, -130]),
)
awkward = st.lists(powers, min_size=1, max_size=3).map(sum)


@settings(max_examples=300)
@given(st.lists(awkward | st.floats(-1e300, 1e300), min_size=1, max_size=12))
def test_a_sum_rounds_as_the_x87_does(terms):
    # Taking the leading bits away again shows the 11 that a double would hide.
    for column in (terms, [*terms, -as_the_x87(terms)]):
        assert column_sums(np.array(column)[:, None])[0] == as_the_x87(column)


@pytest.mark.parametrize("sign", [-1, 1])
def test_every_kind_of_tie(sign):
    halves = [a * 2.0**-e for a in (-3, -1, 1, 3) for e in (64, 65)]
    columns = [
        [sign * 1.0, low, half * (1 + nudge), -sign * 1.0]
        for low in (0, 2.0**-63, -(2.0**-63), -(2.0**-64), 2.0**-53, -(2.0**-54))
        for half in halves
        for nudge in (0, 2.0**-51, -(2.0**-51))
    ]
    assert list(column_sums(np.transpose(columns))) == [as_the_x87(each) for each in columns]


def test_a_mean_is_rounded_twice():
    columns = np.random.default_rng(0).normal(size=(8000, 3)) * [1, 1e-2, 1e-4]
    divisors = np.random.default_rng(1).integers(3, 10**9, len(columns)).tolist()
    expected = [as_the_x87(*case) for case in zip(columns, divisors, strict=True)]
    assert list(column_sums(columns.T, np.array(divisors))) == expected
    once = [float(sum(map(Fraction, c)) / n) for c, n in zip(columns, divisors, strict=True)]
    assert once != expected


def test_gaps_are_skipped_and_overflow_is_infinite():
    values = np.array([[1, 1e308, np.nan, 1e305], [np.nan, 1e308, np.nan, 0], [2, 1, np.nan, 0]])
    assert list(column_sums(values)) == [3, np.inf, 0, 1e305]

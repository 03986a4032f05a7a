import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mixreg.data.ranges import column_ranges


@given(st.integers(2, 150), st.integers(1, 80), st.booleans())
def test_ranges_and_gaps_are_numpys(n, d, has_gap):
    draw = np.random.default_rng([n, d])
    values = draw.normal(size=(n, d))
    if has_gap:
        values[draw.integers(n), draw.integers(d)] = np.nan
    ranges, found = column_ranges(values)
    np.testing.assert_array_equal(ranges, [np.nanmin(values, axis=0), np.nanmax(values, axis=0)])
    assert found == has_gap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mixreg.data import distinct


@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (2, 3), (500, 2), (5000, 6)])
def test_rows_are_numbered_as_they_first_appear(n, d, dtype, monkeypatch):
    monkeypatch.setattr(distinct, "_CELLS_AT_ONCE", 2000)
    values = np.random.default_rng(n).integers(4, size=(n, d)).astype(dtype)
    firsts, places = distinct.distinct_rows(values)
    assert_array_equal(firsts, np.sort(np.unique(values, axis=0, return_index=True)[1]))
    assert_array_equal(values[firsts][places], values)


def test_zero_has_no_sign():
    firsts, places = distinct.distinct_rows(np.array([[0.0, 1], [1, 0], [-0.0, 1]]))
    assert (firsts.tolist(), places.tolist()) == ([0, 1], [0, 1, 0])

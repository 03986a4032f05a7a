"""The helpers that summaries and messages share."""

import numpy as np
import pandas as pd

from mixreg.data.row_names import shown_names
from mixreg.data.sampling import sample_rows
from mixreg.words import counted, joined, listed


def test_counts():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [counted(n, "latent class") for n in (1, 2)] == ["1 latent class", "2 latent classes"]


def test_lists():
    assert [joined(range(n)) for n in (1, 2, 3)] == ["0", "0 and 1", "0, 1 and 2"]
    assert listed("abcd", 4) == "a, b, c, d"
    assert listed("abcde", 4) == "a, b, ... e (5 in all)"


def test_only_unnamed_rows_are_numbered_from_one():
    assert shown_names(pd.RangeIndex(2)).tolist() == [1, 2]
    assert shown_names(pd.Index([1, 0])).tolist() == [1, 0]


def test_a_sample_is_fixed_distinct_and_in_order():
    rows = sample_rows(1000, 50)
    assert len(rows) == 50
    assert (np.diff(rows) > 0).all()
    assert np.array_equal(rows, sample_rows(1000, 50))
    assert sample_rows(3, 50).tolist() == [0, 1, 2]

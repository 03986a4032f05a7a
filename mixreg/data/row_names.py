"""What the index of a table says about its rows."""

import pandas as pd


def is_unnamed(index: pd.Index) -> bool:
    """Whether the index only counts the rows, from 0."""
    # The type comes first, because comparing would make a Python string of every name.
    return index.dtype.kind in "iu" and index.equals(pd.RangeIndex(len(index)))


def shown_names(index: pd.Index) -> pd.Index:
    """The rows as people see them: by name, or else numbered from 1."""
    return index + 1 if is_unnamed(index) else index.to_flat_index()

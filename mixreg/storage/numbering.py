"""The index that replaces the rows' names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute


class _Marker(str):
    """A name that a user's index cannot have by chance."""


NUMBERED_ROWS = _Marker("row")


def numbered_rows(count: int) -> pd.Index:
    """#1, #2 and so on. Plain numbers would align, wrongly, with a table's own row numbers."""
    numbers = pa.array(np.arange(1, count + 1)).cast(pa.large_string())
    names = pa.compute.binary_replace_slice(numbers, 0, 0, "#").to_pandas()
    index: pd.Index = pd.Index(names, name=NUMBERED_ROWS)
    return index

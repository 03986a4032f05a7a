"""Every kind of table gives the numbers of a plain array, or a clear refusal."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from mixreg.data.inputs import as_frame, numeric_values
from mixreg.errors import InputError

# Small whole numbers are exact in every type below.
PLAIN = np.random.default_rng(0).integers(0, 100, (30, 3)).astype(np.float64)

KINDS = {
    "float32": lambda x: x.astype(np.float32),
    "integer": lambda x: x.astype(np.int16),
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "column-major": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "nullable integer": lambda x: pd.DataFrame(x).astype("Int64"),
    "nullable float": lambda x: pd.DataFrame(x).astype("Float64"),
    "Arrow": lambda x: pd.DataFrame(x).astype("float64[pyarrow]"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_is_read_as_the_plain_array(kind):
    values = numeric_values(as_frame(KINDS[kind](PLAIN.copy())))
    np.testing.assert_array_equal(values, PLAIN, strict=True)


@pytest.mark.parametrize("lazy", [da.from_array, dd.from_array], ids=["array", "frame"])
def test_a_dask_collection_is_not_gathered(lazy):
    with pytest.raises(InputError, match=r"\.compute\(\)"):
        as_frame(lazy(PLAIN))

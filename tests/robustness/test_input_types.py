"""Every method gives a plain array's result for any container, and leaves its input alone."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_array_equal

NAMES = ["V1", "V2", "V3"]


def read_only(values):
    (frozen := values.copy()).flags.writeable = False
    return frozen


CONTAINERS = {
    "float32": lambda values: values.astype(np.float32),
    "integer": lambda values: values.astype(np.int16),
    "read-only": read_only,
    "strided": lambda values: values.repeat(2, axis=1)[:, ::2],
    "column-major": np.asfortranarray,
    "nullable": lambda values: pd.DataFrame(values, columns=NAMES).astype("Int64"),
    "Arrow": lambda values: pd.DataFrame(values, columns=NAMES).astype("float64[pyarrow]"),
    "Polars": lambda values: pl.DataFrame(values, schema=NAMES, orient="row"),
}


def test_containers_change_nothing(trial):
    values = trial.table()
    expected = trial.result(values)
    assert_array_equal(values, trial.table())
    assert expected.size
    for name, convert in CONTAINERS.items():
        given = convert(values.copy())
        assert trial.result(given).equals(expected), name
        assert_array_equal(np.asarray(given, float), values, name)

"""Every method gives a plain array's result for any container, and leaves its input alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import mixreg
from mixreg import registry

GROUPS = np.arange(90) % 3
PLAIN = (8 * np.random.default_rng(0).normal(size=(90, 3)) + 60 * np.eye(3)[GROUPS]).round()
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
SETTINGS = {
    "LatentClass": {"n_classes": 2, "n_init": 5},
    "MclustDA": {"models": "EII"},
    "MclustSSC": {"models": "EII"},
}


@pytest.mark.parametrize("method", list(registry.methods), ids=lambda method: method.name)
def test_containers_change_nothing(method):
    values = (PLAIN > 20).astype(float) if method.name.startswith("Latent") else PLAIN.copy()
    labels = [GROUPS] if method.kind == "classifier" else []
    settings = SETTINGS.get(method.name, {})
    if method.name == "LatentTransition":
        settings = {"n_classes": 2, "waves": 3, "n_init": 5}

    def result(table):
        return getattr(mixreg, method.name)(**settings).fit(table, *labels).row_results()

    before = values.copy()
    expected = result(values)
    assert_array_equal(values, before)
    assert expected.size
    for name, convert in CONTAINERS.items():
        assert result(convert(values)).equals(expected), name

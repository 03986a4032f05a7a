"""Seeded CSV files, for the suites that start from one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def measurements(n: int, d: int, gaps: float = 0) -> pd.DataFrame:
    """Four round groups in ``d`` columns of five decimals, and a last column of names."""
    random = np.random.default_rng([n, d])
    values = random.normal(size=(n, d)) + 3 * random.normal(size=(4, d))[random.integers(4, size=n)]
    values[random.random((n, d)) < gaps] = np.nan
    names = pd.Series([f"p{i}" for i in range(n)], name="name")
    return pd.concat([pd.DataFrame(values.round(5)).add_prefix("x"), names], axis=1)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Several times quicker than pandas."""
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)

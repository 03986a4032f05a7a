"""Turns a table into the rows that a metric compares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.data.inputs import describe_row, numeric_values
from mixreg.settings import positive_number


def with_power(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """The rows, each followed by Minkowski's power."""
    return np.column_stack([table, np.full(len(table), positive_number("p", settings.get("p", 2)))])


def unit_rows(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """Each row centred and of length 1, which changes no correlation."""
    values = table.to_numpy()
    spread = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    if len(flat := np.flatnonzero(~(spread > 0))):
        raise InputError(
            f"The values of {describe_row(table.index, flat[0])} do not vary, so it has no "
            "correlation with the others. Drop it, or choose another metric."
        )
    centred = (values - np.nanmean(values, axis=1, keepdims=True)) / spread[:, None]
    return np.asarray(centred / np.sqrt(np.nansum(centred**2, axis=1, keepdims=True)))


def gower_codes(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """Numbers for which min(|x − y|, 1) is Gower's term, whatever the kind of column."""
    return np.column_stack([_gower_column(column) for _, column in table.items()])


def _gower_column(column: pd.Series) -> Floats:
    kind = infer_dtype(column)
    if kind == "boolean":
        # Two Falses say nothing about likeness, as in R's daisy: −∞ − −∞ is NaN, and is skipped.
        present = column.to_numpy(np.float64, na_value=np.nan)
        return np.where(present == 0, -np.inf, present)
    if kind in ("categorical", "string", "mixed", "mixed-integer"):
        categories = pd.Categorical(column)
        values = np.where(categories.codes < 0, np.nan, categories.codes)
        if not categories.ordered:
            return values
    else:
        values = numeric_values(column.to_frame(), allow_gaps=True)[:, 0]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.asarray((values - low) / (high - low if high > low else 1.0))

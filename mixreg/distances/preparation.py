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
from mixreg.words import listed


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


def unit_ranks(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """`unit_rows` of each row's ranks. Tied values share the mean of theirs."""
    return unit_rows(table.rank(axis=1), settings)


def directions(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """Each row scaled to length 1."""
    values = table.to_numpy()
    largest = np.fmax.reduce(np.abs(values), axis=1)
    if len(empty := np.flatnonzero(~(largest > 0))):
        raise InputError(
            f"The values of {describe_row(table.index, empty[0])} are all 0 or missing, so it has "
            "no direction. Drop it, or choose another metric."
        )
    scaled = values / largest[:, None]  # Squares of tiny values would round to 0.
    return np.asarray(scaled / np.sqrt(np.nansum(scaled**2, axis=1, keepdims=True)))


def root_shares(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """Hellinger's transformation: √(value / its row's total). An empty row stays 0, as in vegan."""
    values = table.to_numpy()
    totals = np.nansum(values, axis=1, keepdims=True)
    return np.asarray(np.sqrt(values / np.where(totals > 0, totals, 1)))


def gower_scales(table: pd.DataFrame) -> list[dict[str, Any]]:
    """How Gower's coefficient reads each column: its kind, categories and range."""
    return [_gower_scale(column) for _, column in table.items()]


def gower_codes(table: pd.DataFrame, settings: Mapping[str, Any]) -> Floats:
    """Numbers for which min(|x − y|, 1) is Gower's term, whatever the kind of column."""
    columns = zip(table.items(), settings["learned"], strict=True)
    return np.column_stack([_gower_column(column, **scale) for (_, column), scale in columns])


def _gower_scale(column: pd.Series) -> dict[str, Any]:
    kind, scale = infer_dtype(column), dict[str, Any]()
    if kind == "boolean":
        return {"is_flag": True}
    if kind in ("categorical", "string", "mixed", "mixed-integer"):
        coded = pd.Categorical(column)
        scale = {"categories": coded.categories, "ordered": bool(coded.ordered)}
        if not coded.ordered:
            return scale
    values = _gower_column(column, **scale)
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return scale | {"low": low, "spread": high - low if high > low else 1.0}


def _gower_column(
    column: pd.Series,
    is_flag: bool = False,
    categories: pd.Index | None = None,
    ordered: bool = False,
    low: float = 0.0,
    spread: float = 1.0,
) -> Floats:
    if categories is None:
        values = numeric_values(column.to_frame(), allow_gaps=True)[:, 0]
    else:
        # A category that the fit never saw gets -1, and so differs from all the others.
        values = np.where(column.isna(), np.nan, categories.get_indexer(pd.Index(column)))
        if ordered and len(unknown := np.flatnonzero(values < 0)):
            raise InputError(
                f"Column {column.name!r} has '{column.iloc[unknown[0]]}' in "
                f"{describe_row(column.index, unknown[0])}, which has no place in its order. "
                f"Use one of: {listed(categories)}."
            )
    if is_flag:
        # Two Falses say nothing about likeness, as in R's daisy: −∞ − −∞ is NaN, and is skipped.
        return np.where(values == 0, -np.inf, values)
    return np.asarray((values - low) / spread)

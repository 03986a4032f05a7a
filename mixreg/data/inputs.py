"""The door for in-memory tables: whatever comes in leaves as a frame or a checked float array."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_complex_dtype, is_numeric_dtype
from sklearn.utils import check_array

from mixreg.arrays import Floats
from mixreg.data.ranges import column_ranges
from mixreg.data.row_names import is_unnamed
from mixreg.errors import InputError

LARGEST_VALUE = 1e150  # Sums of squares must not overflow.
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}

STACKED_WAVES = "stacked waves"
"""Names the first level of an index that holds a wide table's rows once for each wave."""


def has_column_names(table: Any) -> bool:
    """Whether ``table`` is a frame whose columns are named by text."""
    return hasattr(table, "columns") and infer_dtype(table.columns, skipna=False) == "string"


def is_chunked(table: Any) -> bool:
    """Whether ``table`` is a Dask collection. Asking imports nothing."""
    return hasattr(type(table), "__dask_graph__")


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas view of a frame, series or 2-D array. An array's columns are V1, V2, ..."""
    if is_chunked(table):
        # Converting it would gather a table that may not fit in memory.
        raise InputError(
            "Only fit and predict of Mclust, Mixture and KMeans take a Dask collection. "
            "Call .compute() on it first, if it fits in memory."
        )
    if isinstance(table, pd.Series):
        frame = table.to_frame("V1" if table.name is None else table.name)
    elif isinstance(table, pd.DataFrame):
        frame = table
    elif has_column_names(table):
        frame = pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    else:
        if isinstance(table, np.ma.MaskedArray):
            table = np.ma.filled(table.astype(np.float64), np.nan)
        try:
            array = (
                table
                if is_float_array(table)
                else check_array(table, dtype=None, ensure_all_finite=False)
            )
        except ValueError as error:
            raise InputError(f"The data must be a table of rows and columns. {error}") from None
        frame = pd.DataFrame(array, columns=_default_names(array.shape[1]).view(), copy=False)
    if frame.empty:
        rows, columns = frame.shape
        raise InputError(f"The table is empty: {rows} rows and {columns} columns.")
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns are named {name!r}. Rename or drop one of them.")
    return frame


def numeric_values(frame: pd.DataFrame, *, allow_gaps: bool = False) -> Floats:
    """The frame's numbers, row-major and writable as kernels expect. Never write to them."""
    return values_and_ranges(frame, allow_gaps)[0]


def values_and_ranges(table: Any, allow_gaps: bool) -> tuple[Floats, Floats]:
    """`numeric_values` of a frame or float array, and each column's least and largest: 2 x d."""
    values = _writable_view(
        np.ascontiguousarray(table if is_float_array(table) else _floats(table))
    )
    ranges, has_gaps = column_ranges(values)
    too_large = (
        ranges[0].min(initial=0) <= -LARGEST_VALUE or ranges[1].max(initial=0) >= LARGEST_VALUE
    )
    if too_large or (has_gaps and not allow_gaps):
        _refuse_unusable_cells(as_frame(table), values, allow_gaps)
    return values, ranges


def is_float_array(table: Any) -> bool:
    """Whether it is ready as it is. A frame of wide rows costs more than predicting them."""
    is_array = type(table) is np.ndarray and table.dtype == np.float64
    return is_array and table.ndim == 2 and table.size > 0


def sample_weights(weights: Any, n_rows: int) -> Floats:
    """Checked frequency weights: a weight of 2 counts as two rows."""
    try:
        values = np.array(weights, dtype=np.float64)
    except ValueError as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from None
    if values.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {values.shape}; give one weight for each of {n_rows} rows."
        )
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(
            f"sample_weight is {values[bad[0]]} in row {bad[0] + 1}. "
            "Weights must be finite and not negative."
        )
    if not values.any():
        raise InputError("Every sample weight is zero. At least one must be above zero.")
    return values


def describe_row(index: pd.Index, position: int) -> str:
    """'row 3', counting from 1, with the row's name if it has one."""
    if isinstance(index, pd.MultiIndex) and index.names[0] == STACKED_WAVES:
        n = len(index) // len(index.levels[0])
        return f"{describe_row(index.droplevel(0)[:n], position % n)} at wave {index[position][0]}"
    return f"row {position + 1}" + ("" if is_unnamed(index) else f" ({index[position]})")


@lru_cache(maxsize=8)
def _default_names(count: int) -> pd.Index:
    return pd.Index([f"V{j + 1}" for j in range(count)])


def _floats(frame: pd.DataFrame) -> Floats:
    if not all(map(_holds_numbers, set(frame.dtypes.tolist()))):
        frame = frame.copy(deep=False)
        for name, dtype in frame.dtypes.items():
            if not _holds_numbers(dtype):
                frame[name] = _numbers_among_objects(frame[name])
    return frame.to_numpy(np.float64, na_value=np.nan)


def _holds_numbers(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biuf"
    if isinstance(dtype, pd.CategoricalDtype) or is_complex_dtype(dtype):
        return False
    return is_numeric_dtype(dtype) or is_bool_dtype(dtype)


def _numbers_among_objects(column: pd.Series) -> Floats:
    if column.dtype == object:
        if infer_dtype(column) in _NUMBER_KINDS:
            return column.to_numpy(np.float64, na_value=np.nan)
        for value in column:
            if isinstance(value, dict | list | set | tuple):
                float(value)  # type: ignore[arg-type]  # Python's TypeError, as scikit-learn expects.
    suspects = (column.notna() & pd.to_numeric(column, errors="coerce").isna()).to_numpy()
    position = int(suspects.argmax() if suspects.any() else column.notna().to_numpy().argmax())
    kind = "text" if isinstance(column.iloc[position], str) else f"{column.dtype} values"
    raise InputError(
        f"Column {column.name!r} holds {kind}, not numbers: '{column.iloc[position]}' in "
        f"{describe_row(column.index, position)}. Drop the column, or convert it to numbers."
    )


def _refuse_unusable_cells(frame: pd.DataFrame, values: Floats, allow_gaps: bool) -> None:
    gaps = np.isnan(values)
    too_large = np.abs(values) >= LARGEST_VALUE
    if too_large.any():
        row, column = np.argwhere(too_large)[0]
        raise InputError(
            f"Column {frame.columns[column]!r} holds {values[row, column]} in "
            f"{describe_row(frame.index, row)}. Values must be finite and below "
            f"{LARGEST_VALUE:g} in size: correct the cell, or drop the row."
        )
    if gaps.any() and not allow_gaps:
        row, column = np.argwhere(gaps)[0]
        raise InputError(
            f"Column {frame.columns[column]!r} has a missing value (NaN) in "
            f"{describe_row(frame.index, row)}; {gaps.any(axis=1).sum()} of {len(values)} rows "
            "have gaps. This method needs complete rows: fill the gaps, or drop those rows."
        )


def _writable_view(values: Floats) -> Floats:
    """pandas hands out read-only views, for which Numba would compile every kernel again."""
    view = values.view()
    try:
        view.flags.writeable = True
    except ValueError:
        return values.copy()
    return view

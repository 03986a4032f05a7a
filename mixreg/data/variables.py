"""Covariates and outcomes: columns that come beside the table which is clustered."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mixreg.arrays import Bools, Floats, Ints
from mixreg.data.inputs import as_frame, describe_row, numeric_values
from mixreg.data.spelling import require_one_spelling
from mixreg.errors import InputError

MOST_CATEGORIES = 60
FEW_VALUES = 12
"""Beyond this many values, a column of fractions, or one that never repeats, is not an item."""
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}


def beside(table: Any, index: pd.Index, name: str) -> pd.DataFrame:
    """One column or several, as a frame with a row for each entry of ``index``.

    Rows are matched by label if they are the same labels in another order, or else by position.
    """
    if isinstance(table, Mapping):
        table = pd.DataFrame(table)
    labelled = isinstance(table, pd.Series | pd.DataFrame)
    if not hasattr(table, "columns") and np.asarray(table).ndim == 1:
        table = pd.Series(table if labelled else np.asarray(table, object)).infer_objects()
        table = table.rename(name) if table.name is None else table
    frame = as_frame(table)
    if len(frame) != len(index):
        raise InputError(
            f"{name} has {len(frame)} rows and the table has {len(index)}. "
            "Give one for each row of the table."
        )
    if labelled and not frame.index.equals(index) and index.is_unique and frame.index.is_unique:
        places = frame.index.get_indexer(index)
        frame = frame.iloc[places] if places.min() >= 0 else frame
    return frame.set_axis(index)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column is a measurement, and not text, truth values or categories."""
    return infer_dtype(column) in _NUMBERS


def find_categories(column: pd.Series, rows: Bools) -> list[Any]:
    """The values that occur in ``rows``: in a categorical's own order, or else sorted."""
    found = pd.unique(_cells(column)[rows])
    if isinstance(found, pd.Categorical):
        found = found.sort_values()
    values = [value for value in dict.fromkeys(map(_tidy, found)) if value is not None]
    if len(values) > MOST_CATEGORIES:
        raise InputError(
            f"Column {column.name!r} has {len(values):,} different values, such as {values[0]!r}, "
            f"and a categorical variable may have {MOST_CATEGORIES}. Leave it out if it is an "
            "identifier or a measurement, or group its values."
        )
    if isinstance(found, pd.Categorical):
        return values
    require_one_spelling(values, f"Column {column.name!r}")
    for value in values:
        if value in (np.inf, -np.inf):
            raise InputError(f"Column {column.name!r} holds {value}. Correct or empty the cell.")
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def find_answers(column: pd.Series, rows: Bools) -> list[Any]:
    """`find_categories`, but a column that looks like something else is refused."""
    found = find_categories(column, rows)
    if len(found) > FEW_VALUES and not isinstance(column.dtype, pd.CategoricalDtype):
        fractions = any(isinstance(value, float) for value in found)
        if fractions or len(found) == column[rows].count():
            raise InputError(
                f"Column {column.name!r} has {len(found)} different values, such as "
                f"{found[0]!r}, like {'a measurement' if fractions else 'an identifier'}. Leave "
                "it out, group its values, or make it categorical if each is an answer."
            )
    return found


def category_codes(column: pd.Series, categories: list[Any], strict: bool = True) -> Ints:
    """Each cell's place among ``categories``; -1 for gaps and, unless ``strict``, other values."""
    places = {str(value): place for place, value in enumerate(categories)}
    places |= {value: place for place, value in enumerate(categories)}
    codes, found = pd.factorize(_cells(column))
    values = list(map(_tidy, found))
    new = [-1 if value is None else places.get(value, places.get(str(value))) for value in values]
    if strict and None in new:
        row = int((codes == new.index(None)).argmax())
        raise InputError(
            f"Column {column.name!r} holds {values[codes[row]]!r} in "
            f"{describe_row(column.index, row)}, which the fit never saw. Recode it as one of "
            f"{', '.join(map(repr, categories))}, or leave the cell empty."
        )
    return np.array([-1 if place is None else place for place in [*new, -1]], np.int64)[codes]


def measurements(column: pd.Series) -> Floats:
    """A column's numbers, with NaN for gaps."""
    return numeric_values(column.to_frame(), allow_gaps=True)[:, 0]


def present(frame: pd.DataFrame) -> Bools:
    """The rows with no gap and no blank text."""
    rows = frame.notna().all(axis=1).to_numpy()
    for _, column in frame.items():
        if not holds_numbers(column):
            blanks = [value for value in column.unique() if _tidy(value) is None]
            rows = rows & ~column.isin(blanks).to_numpy()
    return rows


def _cells(column: pd.Series) -> Any:
    """The NumPy array itself, if there is one: pandas' wrapper of it is much slower."""
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mM"
    return column.to_numpy() if plain else column.array


def _tidy(value: Any) -> Any:
    """Python's own value, None for a gap; 1.0 is 1, and spaces around text do not count."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return value.strip() or None
    if pd.isna(value):
        return None
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, int) else str(value)

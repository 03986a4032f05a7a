"""Guesses at what a column is for, from its name and its values."""

import re
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_list_like

from mixreg.tables.source import Source, mistyped_cell

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(case|subj|subject|resp|patient|user|sample)id)"
    r"|.*[a-z](ID|Id)|Unnamed: [\d.]+"
)
_COUNTER = re.compile(
    r"(.*[\W_])?(no|nr|number)\.?|#|index|rows?|rownames|obs|case|subject|participant|respondent"
    r"|patient|sample|record|serial|code|zip|postcode",
    re.I,
)
_DATE_NAME = re.compile(r"(.*[\W_])?(date|day|datum|dob)([\W_].*)?", re.I)
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}"
)
_LABELS = re.compile(r"(.*[\W_])?labels?|class|target|cluster", re.I)
_MOST_GROUPS = 100
_OF_A_RESPONSE = re.compile(r"response|respondent|collector|progress|finished|submit", re.I)
_PAPERWORK = re.compile(
    rf"([\W_]|{_OF_A_RESPONSE.pattern}|start|end|recorded|created|modified|date|time|stamp|status"
    "|duration|in|seconds|id|type|ip|address|location|latitude|longitude|recipient|first|last|name"
    "|email|external|custom|data|reference|distribution|channel|user|language|page|seed)+[0-9]?",
    re.I,
)


def paperwork(names: Iterable[str]) -> set[str]:
    """The columns with which a survey's export opens: when, where and how long each reply was."""
    opening = list(takewhile(_PAPERWORK.fullmatch, names))
    return set(opening) if len(opening) > 3 and any(map(_OF_A_RESPONSE.search, opening)) else set()


def holds_numbers(column: pd.Series) -> bool:
    """Whether its type is a number's, and not that of text, truth values or categories."""
    return column.dtype.kind in "iufc"


def is_nested(column: pd.Series) -> bool:
    """Whether its cells are lists or records, as they can be in Parquet."""
    if column.dtype != object:
        return False
    present = (cell for cell in column.to_numpy() if is_list_like(cell) or pd.notna(cell))
    return is_list_like(next(present, None))


def names_rows(table: pd.DataFrame, position: int) -> bool:
    """Whether a column holds names, identifiers or a numbering."""
    column = table[table.columns[position]]
    name, n = str(column.name), len(column)
    if not holds_numbers(column):
        if _IDENTIFIER.fullmatch(name):
            return True
        if _is_date(column) or (mistyped_cell(column) and not _COUNTER.fullmatch(name)):
            return False
        return _distinct_share(column) > (0.5 if n > 20 else 0.99) and column.count() > n / 2
    head = column.iloc[:1000].dropna().to_numpy(np.float64)
    if not len(head) or not (np.isfinite(head) & (head == np.floor(head))).all():
        return False
    if _IDENTIFIER.fullmatch(name):
        return True
    if len(np.unique(head)) > 0.9 * len(head) and (
        _COUNTER.fullmatch(name) or (position == 0 and name == "V1" and _dwarfs_the_rest(table))
    ):
        return True  # Some people may have come twice.
    if len(np.unique(head)) < len(head) or column.hasnans or not column.is_unique:
        return False
    span = float(column.max()) - float(column.min()) + 1
    running = column.is_monotonic_increasing and n >= 5 and span == n
    # In the first column, a numbering is still one after sorting or the removal of some rows.
    disturbed = (
        position == 0 and n >= 20 and span <= n * (2 if column.is_monotonic_increasing else 1.1)
    )
    return bool(running or disturbed)


def _dwarfs_the_rest(table: pd.DataFrame) -> bool:
    """Whether the first column has the long numbers of an identifier, unlike any other."""
    sizes = table.iloc[:1000].select_dtypes("number").abs().median()
    return bool(sizes.iloc[0] >= max(10**4, 100 * sizes.iloc[1:].max()))


def _holds_groups(column: pd.Series) -> bool:
    if not (_LABELS.fullmatch(str(column.name)) and holds_numbers(column)):
        return False
    values = column.dropna().unique()
    return len(values) <= min(_MOST_GROUPS, len(column) / 2) and not (values % 1).any()


def _distinct_share(column: pd.Series) -> float:
    head = column.iloc[:2000].dropna().astype(str)
    return head.nunique() / max(1, len(head))


def _is_date(column: pd.Series) -> bool:
    if holds_numbers(column) and not _DATE_NAME.fullmatch(str(column.name)):
        return False
    head = column.iloc[:100].dropna()
    if holds_numbers(column):
        # A spreadsheet's count of days, from 1954 to 2064, or the digits of YYYYMMDD.
        dated = head.between(20_000, 60_000) | head.between(1900_01_01, 2100_12_31)
        return bool(len(head) and dated.all())
    if column.dtype.kind in "mM" or infer_dtype(head) in ("date", "datetime", "time"):
        return True
    return len(head) > 0 and all(_DATE.fullmatch(str(cell)) for cell in head)


def unsuitable(source: Source, column: pd.Series, takes_text: bool) -> str | None:
    """Why a column is no measurement or answer, if it is none."""
    if pd.isna(column.array[0]) and not column.count():
        return "empty"
    if _is_date(column):
        return "dates"
    if _holds_groups(column) and source.frame.shape[1] > 1:
        return "known groups, for --labels"
    if takes_text or mistyped_cell(column):
        return None
    if holds_numbers(column):
        return None if source.is_scale(str(column.name)) else "labelled categories"
    if is_bool_dtype(column):
        return "true or false"
    return "categories" if isinstance(column.dtype, pd.CategoricalDtype) else "text"

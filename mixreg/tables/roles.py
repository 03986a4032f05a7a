"""Guesses at what a column is for, from its name and its values."""

import re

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
_OF_A_REPLY = re.compile(r"(response|respondent)[\W_]*id|progress|.*submit.*", re.I)
_PAPERWORK = re.compile(
    r"(response[\W_]*(id|type)|[\W_]|respondent|collector|progress|finished|submit(ted)?|start(ed)?"
    "|end|recorded|created|modified|date|time|stamp|status|duration|in|seconds|id|ip|addr(ess)?"
    "|location|latitude|longitude|recipient|first|last|name|email|external|custom|data|reference"
    "|distribution|channel|user|language|page|seed|token|action)+",
    re.I,
)


def paperwork(table: pd.DataFrame) -> set[str]:
    """The columns with which a survey's export opens: when, where and how long each reply was.

    They end where three others follow. A date and a reply's own identifier or state mark an export.
    """
    usual = [bool(_PAPERWORK.fullmatch(name)) for name in table.columns[:40]]
    end = next((j for j in range(len(usual)) if not any(usual[j : j + 3])), len(usual))
    opening = table.columns[:end][usual[:end]]
    is_export = len(opening) > 3 and any(map(_OF_A_REPLY.fullmatch, opening))
    return set(opening) if is_export and any(_is_date(table[name]) for name in opening) else set()


def holds_numbers(column: pd.Series) -> bool:
    """Whether its type is a number's, and not that of text, truth values or categories."""
    return column.dtype.kind in "iufc"


def is_nested(column: pd.Series) -> bool:
    """Whether its cells are lists or records, as they can be in Parquet."""
    return column.dtype == object and any(map(is_list_like, column.dropna().iloc[:1]))


def names_rows(table: pd.DataFrame, position: int) -> bool:
    """Whether a column holds names, identifiers or a numbering."""
    column = table[table.columns[position]]
    name, n = str(column.name), len(column)
    if not holds_numbers(column):
        if _IDENTIFIER.fullmatch(name):
            return True
        if _is_date(column) or (mistyped_cell(column) and not _COUNTER.fullmatch(name)):
            return False
        words = column.iloc[:2000].dropna().astype(str)
        return words.nunique() > (0.5 if n > 20 else 0.99) * len(words) and column.count() > n / 2
    head = column.iloc[:1000].dropna().to_numpy(np.float64)
    if not len(head) or not (np.isfinite(head) & (head == np.floor(head))).all():
        return False
    distinct = len(np.unique(head)) / len(head)  # Under 1 if some people came twice.
    is_code = _COUNTER.fullmatch(name) or (position == 0 and name == "V1" and _dwarfs(table))
    if _IDENTIFIER.fullmatch(name) or (is_code and distinct > 0.9):
        return True
    if distinct < 1 or column.hasnans or not column.is_unique:
        return False
    span = float(column.max()) - float(column.min()) + 1
    rises = column.is_monotonic_increasing
    # In the first column, a numbering is still one after sorting or the removal of some rows.
    disturbed = position == 0 and n >= 20 and span <= n * (2 if rises else 1.1)
    return disturbed or (rises and n >= 5 and span == n)


def _dwarfs(table: pd.DataFrame) -> bool:
    """Whether the first column has the long numbers of an identifier, unlike any other."""
    sizes = table.iloc[:1000].select_dtypes("number").abs().median()
    return bool(sizes.iloc[0] >= max(10**4, 100 * sizes.iloc[1:].max()))


def _holds_groups(column: pd.Series) -> bool:
    is_named = _LABELS.fullmatch(str(column.name)) and holds_numbers(column)
    values = column.dropna().unique() if is_named else np.empty(0)
    return 0 < len(values) <= min(100, len(column) / 2) and not (values % 1).any()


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

"""From text cells to numbers. A number that can be read in two ways is never guessed at."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from pandas.api.types import infer_dtype

from mixreg.arrays import Bools, Floats
from mixreg.errors import InputError
from mixreg.inputs import describe_row
from mixreg.parallel import map_threads

Result = TypeVar("Result")

_MISSING_TEXT = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "#NULL!", ".", "?"]
# Among words, these may be answers. Among numbers they are not.
_MISSING_NUMBER = {cell.casefold() for cell in _MISSING_TEXT} | {
    *("none", "missing", "n.a.", "n.a", "-", "--", "–", "—", "..", "...", "#nv", "\\n", "-nan")
}
_GAPS = " \u00a0\u2009\u202f'’"  # The spaces and apostrophes that group digits.
_UNIT = r"^[$€£¥]\s*|\s*[$€£¥%]$"
_SAMPLE = 500


def _pattern(decimal: str, grouping: str) -> str:
    # A first group never starts with 0, so 0,125 is never 125.
    grouped = rf"[1-9][0-9]{{0,2}}([{grouping}{_GAPS}][0-9]{{3}})+([{decimal}][0-9]*)?"
    plain = rf"([0-9]+([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"
    return rf"[-+]?(?:{plain}|{grouped}|(?i:inf|infinity))"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_NUMBER = re.compile("|".join(_PATTERNS.values()))
_TWO_WAYS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# Other ways to write a minus sign: typographic, in brackets, and after the number.
_SIGNS = (("^[−–]", "-"), (r"^\(([0-9.,]+)\)$", r"-\1"), (r"^([0-9.,]+)-$", r"-\1"))


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if _NUMBER.fullmatch(cell):
        return True
    for pattern, plain in ((_UNIT, ""), *_SIGNS):
        cell = re.sub(pattern, plain, cell.strip())
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers stands for a missing one."""
    return cell.strip().casefold() in _MISSING_NUMBER


def mistyped_cell(column: pd.Series) -> str | None:
    """For a column of numbers that also holds text, a sentence that names the first such cell."""
    if column.dtype != object or not infer_dtype(column).startswith("mixed"):
        return None
    is_text = np.array([isinstance(cell, str) for cell in column])
    if not 0 < is_text.sum() < column.count():
        return None
    first = int(is_text.argmax())
    more = f" and text in {is_text.sum() - 1} more" if is_text.sum() > 1 else ""
    return (
        f"Column {column.name!r} holds numbers, but {column.iloc[first]!r} in "
        f"{describe_row(column.index, first)}{more}."
    )


def map_columns(function: Callable[[pd.Series], Result], table: pd.DataFrame) -> dict[Any, Result]:
    """``function`` of each column; on threads if they are long, since pyarrow frees the GIL."""
    columns = [column for _, column in table.items()]
    results = map_threads(function, columns, None if len(table) > 20_000 else 1)
    return dict(zip(table.columns, results, strict=True))


def typed_columns(
    cells: pd.DataFrame, stored: pd.DataFrame | None, decimal: str | None, separator: str
) -> pd.DataFrame:
    """Numbers, truth values or text. A mistyped cell stays text among its column's numbers."""

    def numbers_in(column: pd.Series) -> _Numbers | None:
        saved = None if stored is None else stored[column.name].to_numpy()
        return _Numbers.of(column, saved) if _mostly_numbers(column) else None

    written = {name: found for name, found in map_columns(numbers_in, cells).items() if found}
    marks = {name: decimal or numbers.evident_mark() for name, numbers in written.items()}
    evident = {mark for mark in marks.values() if mark}
    columns = {
        name: written[name].read(marks[name] or written[name].likely_mark(evident, separator))
        if name in written
        else _words(column)
        for name, column in cells.items()
    }
    return pd.DataFrame(columns, copy=False)


def _mostly_numbers(column: pd.Series) -> bool:
    sample = [cell for cell in _spread(column) if not is_missing(cell)]
    sample = sample or [cell for cell in column.unique()[:_SAMPLE] if not is_missing(cell)]
    padded = any(re.fullmatch("0[0-9]+", cell) for cell in sample)
    if padded and all(map(str.isdigit, sample)) and column.is_unique:
        return False  # Identifiers such as 007 keep their zeros.
    n_numbers = sum(map(is_number, sample))
    return 2 * n_numbers >= len(sample)


def _spread(column: pd.Series) -> list[str]:
    return list(column.array.take(np.arange(0, len(column), max(1, len(column) // _SAMPLE))))


def _words(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    gaps = column.isin(_MISSING_TEXT)
    if gaps.any() and column.is_unique:
        gaps = column == ""  # Among names, NA is Namibia.
    column = column.mask(gaps)
    if {cell.lower() for cell in _spread(column.dropna())} <= {"true", "false"}:
        lower = column.str.lower()
        if (lower.isin(["true", "false"]) | gaps).all():
            return (lower == "true").astype("boolean" if gaps.any() else bool)
    if not pa.compute.all(pa.compute.string_is_ascii(pa.array(column))).as_py():
        column = column.str.normalize("NFC")
    return column.astype(pd.Series(["text"]).dtype).where(~gaps)


@dataclass
class _Numbers:
    """A column of numbers whose decimal mark is not yet settled."""

    cells: pd.Series
    text: pd.Series
    """The cells to be read, in plain form; NA for those that are missing or stored as numbers."""
    stored: Floats | None
    plain: Floats | None
    """The values, if every cell is written as programs write numbers."""

    @classmethod
    def of(cls, cells: pd.Series, stored: Floats | None) -> "_Numbers":
        text = cells if stored is None else cells.where(np.isnan(stored))
        if (plain := _floats(text)) is None:
            text = text.mask(text.str.lower().isin(_MISSING_NUMBER))
            plain = _floats(text)
        if plain is None and _floats(text.str.replace(",", ".", regex=False)) is None:
            text = text.str.normalize("NFKC")
            # 5% beside 0.05 is a mistake, so a unit goes only if every cell has it.
            all_text = stored is None or np.isnan(stored).all()
            if all_text and text.dropna().str.contains(_UNIT).all():
                text = text.str.replace(_UNIT, "", regex=True)
            for pattern, sign in _SIGNS:
                text = text.str.replace(pattern, sign, regex=True)
        return cls(cells, text, stored, plain)

    def evident_mark(self) -> str | None:
        """The decimal mark that most of the cells demand, if any does."""
        if self.plain is not None:
            first = self.text.array[:20]
            if any("." in cell and not re.fullmatch(_TWO_WAYS, cell) for cell in first.dropna()):
                return "."
            if not self.text.str.contains(".", regex=False).any():
                return None
        for text in (self.text.iloc[:_SAMPLE], self.text):
            point, comma = (_matches(text, pattern) for pattern in _PATTERNS.values())
            n_point, n_comma = (point & ~comma).sum(), (comma & ~point).sum()
            if n_point or n_comma:
                return "." if n_point >= n_comma else ","
        return None

    def likely_mark(self, evident: set[str], separator: str) -> str:
        """For a column that demands none: the other columns' mark."""
        if self.plain is not None and separator == ",":
            return "."
        unclear = self.text[_matches(self.text, _TWO_WAYS)]
        if unclear.empty:
            return "."
        # Programs write a fixed number of decimals, but digit groups leave small numbers bare.
        bare_share = 1 - len(unclear) / self.text.count()
        if len(evident) == 1:
            (mark,) = evident
            if mark not in unclear.iloc[0] or bare_share < 0.5:
                return mark
        elif "." in unclear.iloc[0] and (separator == "," or (separator != ";" and not bare_share)):
            return "."
        cell = unclear.iloc[0]
        raise InputError(
            f"{cell} in column {self.cells.name!r}, line {unclear.index[0]}, may be "
            f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. Say which mark comes before "
            "decimals: --decimal , or --decimal ."
        )

    def read(self, mark: str) -> pd.Series:
        """The values. Cells that are not numbers with this decimal mark stay text."""
        wrong = np.zeros(len(self.text), bool)
        values = self.plain if mark == "." else None
        if mark == "," and not self.text.str.contains(".", regex=False).any():
            values = _floats(self.text.str.replace(",", ".", regex=False))
        if values is None:
            valid = _matches(self.text, _PATTERNS[mark])
            wrong = ~valid & self.text.notna().to_numpy()
            digits = self.text.where(valid).str.replace(f"[^-+0-9a-zA-Z{mark}]", "", regex=True)
            values = _floats(digits.str.replace(",", ".", regex=False))
            assert values is not None
        if self.stored is not None:
            values = np.where(np.isnan(self.stored), values, self.stored)
        whole = np.isfinite(values) & (values == np.floor(values))
        if wrong.any():
            mixed = np.where(wrong, self.cells.to_numpy(object), values.astype(object))
            mixed[whole] = [int(value) for value in values[whole]]
            return pd.Series(mixed, dtype=object)
        if whole.all() and np.abs(values).max() < 2**53:
            return pd.Series(values.astype(np.int64))
        if whole.all() and self.cells.str.fullmatch("[0-9]+").all():
            return _words(self.cells)  # Identifiers too long for a float to tell apart.
        return pd.Series(values, copy=False)


def _matches(text: pd.Series, pattern: str) -> Bools:
    return text.str.fullmatch(pattern).to_numpy(bool, na_value=False)


def _floats(text: pd.Series) -> Floats | None:
    """The correctly rounded values, or None if some cell is not a plain number."""
    with suppress(pa.ArrowInvalid):
        return np.array(pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False))
    return None

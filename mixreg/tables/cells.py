"""From text cells to typed columns. A number that can be read in two ways is never guessed at."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.tables import numerals
from mixreg.tables.grid import LONG, Grid, Text, map_columns, matches, may_hold, normalised, only
from mixreg.tables.numerals import TWO_WAYS, is_missing, is_number

_SAMPLE = 500
_PADDED = re.compile("^0[0-9]+$", re.M)
_MISSING_WORDS = pa.array(numerals.MISSING_TEXT)
_TRUTH = ("true", "false")
_TEXT_TYPE = pd.Series(["text"]).dtype


def typed_columns(body: Grid, names: dict[int, str], decimal: str | None) -> pd.DataFrame:
    """Numbers, truth values or text, for the columns whose positions have ``names``.

    A mistyped cell stays text among its column's numbers.
    """

    def first_reading(j: int) -> Any:
        cells, stored = body.table.column(j), None if body.stored is None else body.stored[:, j]
        return _Numbers.of(names[j], cells, stored) or _words(cells)

    columns = dict(
        zip(names.values(), map_columns(first_reading, [*names], len(body)), strict=True)
    )
    numbers = [each for each in columns.values() if isinstance(each, _Numbers)]
    marks = _decimal_marks(numbers, body, decimal)
    read = map_columns(lambda each: each.read(marks[each.name]), numbers, len(body))
    columns.update(zip(marks, read, strict=True))
    # A copy joins like columns into one block, which makes all later work on a wide table quick.
    return pd.DataFrame(columns, copy=len(body) <= LONG)


def _decimal_marks(numbers: list["_Numbers"], body: Grid, given: str | None) -> dict[str, str]:
    """Each column's decimal mark: for one that demands none, that of the other columns."""
    if body.separator == "," and all(each.plain_mark == "." for each in numbers):
        given = given or "."
    if given:
        return {each.name: given for each in numbers}
    evident = {each.evident_mark for each in numbers if each.evident_mark}
    return {each.name: each.evident_mark or each.likely_mark(evident, body) for each in numbers}


def _spread(cells: Text) -> list[str]:
    step = len(cells) // _SAMPLE
    return list((cells.take(np.arange(0, len(cells), step)) if step > 1 else cells).to_numpy())


def _sample(cells: Text) -> Counter[str]:
    """Some of the cells that are not missing, with how often each is among them."""

    def counted(some: Sequence[str]) -> Counter[str]:
        return Counter({cell: n for cell, n in Counter(some).items() if not is_missing(cell)})

    return counted(_spread(cells)) or counted(cells.unique()[:_SAMPLE].to_pylist())


def _are_distinct(cells: Text) -> bool:
    return bool(pc.count_distinct(cells).as_py() == len(cells))


def _are_padded_codes(cells: Text) -> bool:
    """Identifiers such as 007 keep their zeros."""
    if not _PADDED.search("\n".join(_spread(cells))):
        return False
    return all(map(str.isdigit, _sample(cells))) and _are_distinct(cells)


def _words(cells: Text) -> pd.Series:
    gaps = np.asarray(pc.is_in(cells, _MISSING_WORDS))
    if gaps.any() and _are_distinct(cells):
        gaps = np.asarray(pc.binary_length(cells)) == 0  # Among names, NA is Namibia.
    cells = only(cells, ~gaps) if gaps.any() else cells
    if cells[int(gaps.argmin())].as_py().lower() in _TRUTH:
        true, false = (matches(cells, f"(?i){word}") for word in _TRUTH)
        if (true | false | gaps).all():
            return pd.Series(pd.arrays.BooleanArray(true, gaps) if gaps.any() else true)
    column: pd.Series = normalised(cells, "NFC").to_pandas().astype(_TEXT_TYPE)
    return column.where(~gaps) if gaps.any() else column


@dataclass
class _Numbers:
    """A column of numbers whose decimal mark is not yet settled."""

    name: str
    cells: Text
    written: Text
    """The cells, with nulls for those that are stored as numbers."""
    stored: Floats | None
    plain: Floats | None = None
    """The values, if every cell is written as programs write numbers, with `plain_mark`."""
    plain_mark: str | None = None

    @classmethod
    def of(cls, name: str, cells: Text, stored: Floats | None) -> "_Numbers | None":
        """None for a column of words."""
        first = cells[0].as_py()
        if (first.isdigit() or is_missing(first)) and _are_padded_codes(cells):
            return None
        written = cells if stored is None else only(cells, np.isnan(stored))
        if is_number(first) or is_missing(first):
            for mark in "," if "," in first else ".,":
                if (plain := numerals.plain_floats(written, mark)) is not None:
                    return cls(name, cells, written, stored, plain, mark)
        sample = _sample(cells)
        n_numbers = sum(count for cell, count in sample.items() if is_number(cell))
        return cls(name, cells, written, stored) if 2 * n_numbers >= sample.total() else None

    @cached_property
    def text(self) -> Text:
        """The cells to be read, in plain form; null for those that are missing or stored."""
        text = numerals.without_missing(self.written)
        all_text = self.stored is None or bool(np.isnan(self.stored).all())
        return text if self.plain_mark else numerals.undressed(text, drop_unit=all_text)

    @cached_property
    def has_no_mark(self) -> bool:
        """True only if either mark gives `plain`."""
        if self.written.null_count == len(self.written):
            return True
        return self.plain_mark == "." and not may_hold(self.written, [b"."])

    @cached_property
    def evident_mark(self) -> str | None:
        """The decimal mark that most of the cells demand, if any does."""
        if mark := self.plain_mark:
            first = (self.written[i].as_py() or "" for i in range(min(20, len(self.written))))
            if any(mark in c and not TWO_WAYS.fullmatch(c) and not is_missing(c) for c in first):
                return mark
            if self.has_no_mark:
                return None
        for text in (self.text[:_SAMPLE], self.text):
            point, comma = (matches(text, pattern) for pattern in numerals.PATTERNS.values())
            n_point, n_comma = (point & ~comma).sum(), (comma & ~point).sum()
            if n_point or n_comma:
                return "." if n_point >= n_comma else ","
        return None

    def likely_mark(self, evident: set[str], body: Grid) -> str:
        """For a column that demands none, given the marks that others do."""
        if self.has_no_mark:
            return "."
        unclear = matches(self.text, TWO_WAYS.pattern)
        if not unclear.any():
            return "."
        cell = self.text[first := int(unclear.argmax())].as_py()
        # Programs write a fixed number of decimals, but digit groups leave small numbers bare.
        bare_share = 1 - unclear.sum() / (len(self.text) - self.text.null_count)
        if len(evident) == 1:
            (mark,) = evident
            usual = self.plain_mark == "." and body.separator == ","
            if mark not in cell or bare_share < 0.5 or usual:
                return mark
        elif "." in cell and (body.separator == "," or (body.separator != ";" and not bare_share)):
            return "."
        raise InputError(
            f"{cell} in column {self.name!r}, line {body.lines[first]}, may be "
            f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. Say which mark comes before "
            "decimals: --decimal , or --decimal ."
        )

    def read(self, mark: str) -> np.ndarray | pd.Series:
        """The values. Cells that are not numbers with this decimal mark stay text."""
        if self.plain is not None and (mark == self.plain_mark or self.has_no_mark):
            values, wrong, self.plain = self.plain, None, None
        else:
            values, wrong = numerals.grouped_floats(self.text, mark)
        if self.stored is not None:
            values = np.where(np.isnan(self.stored), values, self.stored)
        if wrong is not None and wrong.any():
            mixed = np.where(wrong, self.cells.to_numpy(), values.astype(object))
            whole = np.isfinite(values) & (values == np.floor(values))
            mixed[whole] = [int(value) for value in values[whole]]
            return pd.Series(mixed, dtype=object)
        if not values[0].is_integer() or not (values == np.floor(values)).all():
            return values
        if (largest := max(values.max(), -values.min())) < 2**53:
            return values.astype(np.int64)
        # Identifiers may be too long for a float to tell apart.
        are_codes = np.isfinite(largest) and matches(self.cells, "[0-9]+").all()
        return _words(self.cells) if are_codes else values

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
from mixreg.tables.grid import (
    LONG,
    Grid,
    Text,
    batches,
    end_to_end,
    map_batches,
    map_columns,
    matches,
    may_hold,
    normalised,
    only,
)
from mixreg.tables.numerals import TWO_WAYS, is_missing, is_number

_SAMPLE = 500
_TOP = 20
_WIDE = 50
_PADDED = re.compile("^0[0-9]+$", re.M)
_MISSING_WORDS = pa.array(numerals.MISSING_TEXT)
_TRUTH = ("true", "false")
_TEXT_TYPE = pd.Series(["text"]).dtype


def typed_columns(body: Grid, names: dict[int, str], decimal: str | None) -> pd.DataFrame:
    """Numbers, truth values or text, for the columns whose positions have ``names``.

    A mistyped cell stays text among its column's numbers.
    """
    cells, stored = body.table.columns, body.stored
    tops = body[:_TOP].flat().to_numpy().reshape(len(cells), -1).tolist()
    found = [
        _Numbers(name, cells[j], tops[j], None if stored is None else stored[:, j])
        for j, name in names.items()
    ]
    alike = ([each for each in found if each.possible_marks == marks] for marks in ("", ",", ".,"))
    work = [batch for group in alike for batch in batches(group, len(body))]
    columns: dict[str, Any] = dict.fromkeys(names.values())
    for batch in map_batches(_first_reading, work, len(body)):
        columns.update(batch)
    numbers = [each for each in columns.values() if isinstance(each, _Numbers)]
    marks = _decimal_marks(numbers, body, decimal)
    read = map_columns(lambda each: each.read(marks[each.name]), numbers, len(body))
    columns.update(zip(marks, read, strict=True))
    wide = len(columns) >= _WIDE and len(body) <= LONG
    return _in_blocks(columns) if wide else pd.DataFrame(columns, copy=False)


def _first_reading(batch: Sequence["_Numbers"]) -> dict[str, Any]:
    """Columns of words are finished. Those of numbers get any `plain` values."""
    marks = batch[0].possible_marks
    if marks and not (len(batch) > 1 and _read_plain(batch, marks[0])):
        for each in batch:
            any(_read_plain([each], mark) for mark in marks)
    return {each.name: each if each.is_numeric() else _words(each.cells) for each in batch}


def _read_plain(batch: Sequence["_Numbers"], mark: str) -> bool:
    values = numerals.plain_floats(end_to_end([each.written for each in batch]), mark)
    if values is None:
        return False
    for each, own in zip(batch, values.reshape(len(batch), -1), strict=True):
        each.plain, each.plain_mark = own, mark
    return True


def _in_blocks(columns: dict[str, Any]) -> pd.DataFrame:
    """Like columns are copied into one block: pandas has a cost for each block, now and later."""
    parts = [pd.DataFrame({n: each for n, each in columns.items() if isinstance(each, pd.Series)})]
    for kind in (np.float64, np.int64):
        alike = {n: v for n, v in columns.items() if isinstance(v, np.ndarray) and v.dtype == kind}
        if alike:
            parts.append(pd.DataFrame(np.array([*alike.values()]).T, columns=[*alike], copy=False))
    return pd.concat(parts, axis=1)[[*columns]]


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
    return all(pc.count_distinct(some).as_py() == len(some) for some in (cells[:_SAMPLE], cells))


def _words(cells: Text) -> pd.Series:
    gaps = np.asarray(pc.is_in(cells, _MISSING_WORDS))
    if gaps.any() and _are_distinct(cells):
        gaps = np.asarray(pc.binary_length(cells)) == 0  # Among names, NA is Namibia.
    cells = only(cells, ~gaps) if gaps.any() else cells
    if cells[int(gaps.argmin())].as_py().lower() in _TRUTH:
        lower = pc.ascii_lower(cells)
        true, false = (np.asarray(pc.equal(lower, word).fill_null(False)) for word in _TRUTH)
        if (true | false | gaps).all():
            return pd.Series(pd.arrays.BooleanArray(true, gaps) if gaps.any() else true)
    column: pd.Series = normalised(cells, "NFC").to_pandas().astype(_TEXT_TYPE)
    # Before pandas 3, a null would be None.
    return column.where(~gaps) if column.dtype == object and gaps.any() else column


@dataclass
class _Numbers:
    """A column that may hold numbers, whose decimal mark is not yet settled."""

    name: str
    cells: Text
    top: list[str]
    """The first few cells, which spare most columns a look at the others."""
    stored: Floats | None
    plain: Floats | None = None
    """The values, if every cell is written as programs write numbers, with `plain_mark`."""
    plain_mark: str | None = None

    def __post_init__(self) -> None:
        first = self.top[0]
        self.written = (
            self.cells if self.stored is None else only(self.cells, np.isnan(self.stored))
        )
        """The cells, with nulls for those that are stored as numbers."""
        self.are_codes = (first.isdigit() or is_missing(first)) and self._are_padded_codes()
        may_be_plain = not self.are_codes and (is_number(first) or is_missing(first))
        self.possible_marks = ("," if "," in "".join(self.top) else ".,") if may_be_plain else ""
        """Those with which it may be `plain`."""

    def _are_padded_codes(self) -> bool:
        """Identifiers such as 007 keep their zeros."""
        if len({*self.top}) < len(self.top) or not _PADDED.search("\n".join(_spread(self.cells))):
            return False
        return all(map(str.isdigit, _sample(self.cells))) and _are_distinct(self.cells)

    def is_numeric(self) -> bool:
        """False for a column of words."""
        if self.plain_mark or self.are_codes:
            return not self.are_codes
        sample = _sample(self.cells)
        return 2 * sum(count for cell, count in sample.items() if is_number(cell)) >= sample.total()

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
            first = self.top if self.stored is None else self.written[:_TOP].drop_null().to_pylist()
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

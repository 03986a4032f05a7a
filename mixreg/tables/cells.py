"""From text cells to typed columns. A number that can be read in two ways is never guessed at."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mixreg.arrays import Bools, Floats
from mixreg.errors import InputError
from mixreg.tables import numerals
from mixreg.tables.grid import Grid, Text, is_among, map_columns, matches, normalised
from mixreg.tables.numerals import FLAG, TWO_WAYS, is_missing, is_number
from mixreg.tables.source import Format, Source
from mixreg.words import listed

_SAMPLE = 500
_FEW_ANSWERS = 12
_TEXT_TYPE = pd.Series(["text"]).dtype


def typed_columns(body: Grid, names: Mapping[int, str], form: Format) -> Source:
    """Numbers, truth values or text, for the columns whose positions have ``names``."""
    columns = map_columns(lambda j: _Column(names[j], body, j, form), list(names), len(body))
    marks = _decimal_marks([each for each in columns if each.is_numeric], body, form.decimal)
    values = map_columns(lambda each: each.read(marks.get(each.name)), columns, len(body))
    source = Source(pd.DataFrame(dict(zip(names.values(), values, strict=True)), copy=False))
    for each in columns:
        codes = each.cells.filter(each.gaps).value_counts().to_pylist() if each.gaps.any() else ()
        source.gaps.update({(c["values"], each.name): c["counts"] for c in codes if c["values"]})
    if flagged := [f"{each.name} ({each.flagged!r})" for each in columns if each.flagged]:
        source.notes.append(f"Footnote marks after numbers were left off in {listed(flagged, 4)}.")
    return source


def _decimal_marks(numbers: list["_Column"], body: Grid, given: str | None) -> dict[str, str]:
    """Each column's decimal mark: for one that demands none, that of the other columns."""
    if body.separator == "," and all(each.plain_mark == "." for each in numbers):
        given = given or "."
    if given:
        return {each.name: given for each in numbers}
    evident = {each.evident_mark for each in numbers if each.evident_mark}
    return {each.name: each.evident_mark or each.likely_mark(evident, body) for each in numbers}


def _sample(cells: Text) -> list[str]:
    step = len(cells) // _SAMPLE
    return list((cells.take(np.arange(0, len(cells), step)) if step > 1 else cells).to_pylist())


def _are_distinct(cells: Text) -> bool:
    return all(pc.count_distinct(some).as_py() == len(some) for some in (cells[:_SAMPLE], cells))


class _Column:
    """One column's cells, sorted into gaps and text, before the decimal mark is settled."""

    def __init__(self, name: str, body: Grid, j: int, form: Format) -> None:
        self.name, self.cells, self.missing = name, body.table[j], (missing := form.missing)
        self.stored = None if body.stored is None else body.stored[:, j]
        self.flagged: str | None = None
        self.plain: Floats | None = None
        """The values of `text`, if all are written as programs write numbers, with `plain_mark`."""
        self.plain_mark: str | None = None
        self._leave_out(numerals.MISSING_TEXT if missing is None else missing)
        first = self.text[:20].to_pylist()
        are_codes = self._are_padded_codes(first)
        self.is_numeric = not are_codes and (self._read_plain(first) or self._read_dressed())
        may_be_names = not self.is_numeric and missing is None and self.gaps.any()
        if may_be_names and _are_distinct(self.cells):
            self._leave_out(())  # Among names, NA is Namibia.

    def _leave_out(self, codes: Sequence[str]) -> None:
        self.gaps: Bools = is_among(self.cells, ["", *codes])
        self.written = ~self.gaps if self.stored is None else ~self.gaps & np.isnan(self.stored)
        self.text = self.cells if self.written.all() else self.cells.filter(self.written)

    def _are_padded_codes(self, first: list[str]) -> bool:
        """Identifiers such as 007 keep their zeros."""
        if not all(map(str.isdigit, first)) or len({*first}) < len(first):
            return False
        sample = _sample(self.text)
        padded = any(len(cell) > 1 and cell[0] == "0" for cell in sample)
        return padded and all(map(str.isdigit, sample)) and _are_distinct(self.cells)

    def _read_plain(self, first: list[str]) -> bool:
        for mark in ("," if "," in "".join(first) else ".,") if all(map(is_number, first)) else "":
            if (values := numerals.plain_floats(self.text, mark)) is not None:
                self.plain, self.plain_mark = values, mark
                return True
        return False

    def _read_dressed(self) -> bool:
        """Whether half of the cells are numbers; if so, prepare `text` for `read`."""
        cells = _sample(self.cells.filter(~self.gaps))
        sample = [cell for cell in cells if not is_missing(cell)]
        n_numbers = sum(map(is_number, sample))
        # Beside other words, None is a word too.
        n_cells = len(sample) + (cells.count("None") if n_numbers < len(sample) else 0)
        if not 0 < n_cells <= 2 * n_numbers:
            return False
        odd = self.text.filter(~matches(self.text, ".*[0-9]")).unique().to_pylist()
        words = [cell for cell in odd if not is_number(cell)]
        if self.missing is None:
            codes = [cell for cell in words if is_missing(cell)]
            counts = all(map(str.isdigit, filter(is_number, sample)))
            if counts and len({*sample}) <= _FEW_ANSWERS:  # Beside 1, 2 and 3, None is an answer.
                codes = [cell for cell in codes if cell.casefold() != "none"]
            self._leave_out([*numerals.MISSING_TEXT, *codes])
            words = [cell for cell in words if cell not in codes]
        if not self._read_plain(self.text[:20].to_pylist()):
            flagged = (cell for cell in odd if cell not in words and re.search(f"{FLAG}$", cell))
            self.flagged = None if words else next(filter(is_number, flagged), None)
            if self.flagged:
                self.text = pc.replace_substring_regex(self.text, f"{FLAG}$", "")
            all_text = self.stored is None or bool(np.isnan(self.stored).all())
            self.text = numerals.undressed(self.text, drop_unit=all_text)
        return True

    @cached_property
    def has_no_mark(self) -> bool:
        """True only if either mark gives `plain`."""
        return self.plain_mark == "." and not pc.any(pc.match_substring(self.text, ".")).as_py()

    @cached_property
    def evident_mark(self) -> str | None:
        """The decimal mark that most of the cells demand, if any does."""
        for text in () if self.has_no_mark else (self.text[:20], self.text):
            point, comma = (matches(text, pattern) for pattern in numerals.PATTERNS.values())
            n_point, n_comma = (point & ~comma).sum(), (comma & ~point).sum()
            if n_point or n_comma:
                return "." if n_point >= n_comma else ","
        return None

    def likely_mark(self, evident: set[str], body: Grid) -> str:
        """For a column that demands none, given the marks that others do."""
        if self.has_no_mark or not (unclear := matches(self.text, TWO_WAYS)).any():
            return "."
        cell = self.text[first := int(unclear.argmax())].as_py()
        # Programs write a fixed number of decimals, but digit groups leave small numbers bare.
        bare_share = 1 - unclear.mean()
        if len(evident) == 1:
            (mark,) = evident
            usual = self.plain_mark == "." and body.separator == ","
            if mark not in cell or bare_share < 0.5 or usual:
                return mark
        elif "." in cell and (body.separator == "," or (body.separator != ";" and not bare_share)):
            return "."
        raise InputError(
            f"{cell} in column {self.name!r}, line {body.lines[self.written][first]}, may be "
            f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. Say which mark comes before "
            "decimals: --decimal , or --decimal ."
        )

    def read(self, mark: str | None) -> Any:
        """The values. Cells that are not numbers with this decimal mark stay text."""
        if mark is None:
            return self._words()
        values = np.full(len(self.cells), np.nan)
        if self.stored is not None:
            values[~self.gaps] = self.stored[~self.gaps]
        if self.plain is not None and (mark == self.plain_mark or self.has_no_mark):
            values[self.written] = self.plain
        else:
            values[self.written] = numerals.grouped_floats(self.text, mark)
            if (wrong := self.written & np.isnan(values)).any():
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
        return self._words() if are_codes else values

    def _words(self) -> pd.Series:
        gaps = self.gaps
        if self.cells[int(gaps.argmin())].as_py().lower() in ("true", "false"):
            true, false = (is_among(pc.ascii_lower(self.cells), [w]) for w in ("true", "false"))
            if (true | false | gaps).all():
                return pd.Series(pd.arrays.BooleanArray(true, gaps) if gaps.any() else true)
        column: pd.Series = normalised(self.cells, "NFC").to_pandas().astype(_TEXT_TYPE)
        return column.mask(gaps) if gaps.any() else column

"""Finds the lines of the header, and the name that they give each column.

A line belongs to the header if it is out of place in its columns: it has words where they have
numbers, or words of its own where they repeat a few answers.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mixreg.arrays import Bools
from mixreg.errors import InputError
from mixreg.tables.grid import Grid
from mixreg.tables.numerals import is_missing, is_number, value_of
from mixreg.tables.source import Format

HEAD_ROWS = 100
_HEAD_COLUMNS = 200
_MOST_LINES = 10
_UNLIKELY = 1e-3
"""A chance below which a row of new answers is probably no respondent's."""
_ABOUT_DATA = re.compile(r".*[?:{].*|(\S+ ){3}.*|response|reply|answer|discrete|nominal|d", re.I)
_REMARK = re.compile("# |```|sep=")


def find_header(grid: Grid, form: Format) -> tuple[list[int], int]:
    """The rows that name the columns, the best first, and the first row of data."""
    head = _Head(grid[:HEAD_ROWS], form)
    lines = head.lines.tolist()
    if form.header == 0:
        return [], 0
    if form.header is not None and form.header not in lines:
        raise InputError(f"Line {form.header} is empty or too far down to hold the column names.")
    top = head.first_wide_row() if form.header is None else lines.index(form.header)
    lower = (top + 1 + len(lines)) // 2 if len(lines) - top > 4 else len(lines) - 1
    numeric = head.numbers[lower:].sum(axis=0) > head.words[lower:].sum(axis=0)
    if form.header is None and head.starts_with_data(top, numeric):
        # R's write.table has no name for the column of row names.
        one_short = top > 0 and head.words[top - 1].sum() == head.filled[top].sum() - 1 > 1
        return [top - 1] if one_short else [], top

    end = top + 1
    last = end if form.skip == [] else min(len(lines) - 1, top + _MOST_LINES)
    known = [] if form.like is None else form.like.header
    while end < last and (grid.row(end) in known or head.is_heading(end, numeric, end == top + 1)):
        end += 1
    if form.skip is None:
        head.refuse_annotations(range(end, last), numeric)
    naming = list(range(top, end))
    if form.header is None:
        naming.sort(key=lambda i: -len({*grid.row(i), ""}) - (not head.filled[i, 0]) / 2)
    names = [cell for cell in grid.row(naming[0]) if cell]
    if len({*names}) < len(names) and top > 0 and head.filled[top - 1].sum() > 1:
        naming.append(top - 1)  # A few questions, each above its many options.
    return naming, end


def headings_of(rows: Sequence[list[str]]) -> list[str]:
    """For each column, the first of the header's cells that stands above that column alone."""
    if len(rows) == 1:
        return rows[0]
    counts = [Counter(row) for row in rows]
    in_use = [*map(any, zip(*rows, strict=True)), False]

    def heading(j: int) -> str:
        for row, count in zip(rows, counts, strict=True):
            if row[j] and count[row[j]] == 1 and not (in_use[j + 1] and not row[j + 1]):
                return row[j]
        above = (next(filter(None, row[j::-1]), "") for row in rows)
        return " ".join(above) if in_use[j] else ""

    return [heading(j) for j in range(len(rows[0]))]


def column_names(headings: Sequence[str]) -> list[str]:
    """Tidy names, with V1, V2, ... for columns that have none."""
    names = [" ".join(unicodedata.normalize("NFC", name).split()) for name in headings]
    names = [name or f"V{j}{'_' * (f'V{j}' in names)}" for j, name in enumerate(names, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Two columns are named {repeated[0]!r}. Rename one of them. If the first line of a "
            "text file or sheet is data, give --header 0."
        )
    return names


class _Head:
    """The first rows, and which of their cells are filled, numbers and words."""

    def __init__(self, grid: Grid, form: Format) -> None:
        self.grid, self.lines, self.form, codes = grid, grid.lines, form, form.missing or ()
        columns = grid.table.columns[:_HEAD_COLUMNS]
        self.cells = np.array([column.to_pylist() for column in columns], object).T
        self.filled: Bools = self.cells != ""
        self.numbers: Bools = np.vectorize(is_number)(self.cells)
        gaps = np.vectorize(lambda cell: is_missing(cell) or cell in codes)(self.cells)
        self.words: Bools = ~self.numbers & ~gaps

    def first_wide_row(self) -> int:
        """Where the table starts. Titles and export details are narrower, or are set apart."""
        counts, lines = self.filled.sum(axis=1), self.lines
        later = np.sort(counts[len(counts) // 3 :])
        width = int(later[3 * (len(later) - 1) // 4])
        no_corner = (counts == width - 1) & ~self.filled[:, self.filled[-1].argmax()]
        starts = np.flatnonzero((counts > min(width - 1, max(2, width // 2))) | no_corner).tolist()
        top = next(
            (i for i in starts if counts[i] > 1 or not _REMARK.match("".join(self.cells[i]))), 0
        )
        for row in range(top + 1, min(top + 8, len(lines) - 2)) if width <= 2 else ():
            if lines[row] > lines[row - 1] + 1 and not self.numbers[row].any():
                return row
        return top

    def starts_with_data(self, top: int, numeric: Bools) -> bool:
        """Whether there is no header."""
        recurs, novel = self._answers(top)
        if numeric.any():
            wordless = numeric | ~self.words[top + 1 :].any(axis=0)
            misplaced = self.words[top] & wordless & ~recurs
            if misplaced.any() or recurs[~numeric].any():
                return not misplaced.any()
            return not self._numbers_are_names(top, numeric)
        share = recurs.sum() / max(1, recurs.sum() + len(novel))
        in_order = len(recurs) > 3 and all(
            a < b for a, b in pairwise(self.cells[top])
        )  # A, B, C, D
        if 1 / 4 < share <= 1 / 2 or (share > 1 / 2 and in_order):
            raise self._unclear(top)
        return bool(share > 1 / 2)

    def is_heading(self, row: int, numeric: Bools, is_second: bool) -> bool:
        """Whether a row below the header is a further line of it: questions, units or types."""
        if self.numbers[row].any(where=numeric):
            return False
        recurs, novel = self._answers(row)
        cells = self.cells[row]
        misplaced = cells[numeric & self.words[row] & ~recurs]
        if len(cells) > 1 and {*cells} <= {"", "-"}:
            return True  # The units of quantities that have none.
        if not is_second and not recurs.any() and self.filled[row].mean() <= 1 / 2:
            return bool(len(misplaced) or novel or not cells[0])  # The roles of a few columns.
        if len(misplaced):
            # One word alone may be a mistyped cell, which must not cost its row.
            typing_errors = all(cell[0].isdigit() and len(cell) < 10 for cell in misplaced)
            clear = len(misplaced) > 1 or misplaced[0][0] in "([" or math.prod(novel) < _UNLIKELY
            return clear and not typing_errors and recurs.sum() < len(misplaced) + len(novel)
        if recurs.any() or self.form.like is not None:
            return False
        if not numeric.any() and self.filled[row - 1].sum() < self.filled[row].sum() - 1:
            return True  # The names, below those of their groups.
        # New answers alone may be someone's, who refused or was unusual. A header also lacks the
        # numbers or the identifier, or speaks of the data: it asks questions, or gives types.
        lacks_id = not cells[0] and self.filled[row + 1 :, 0].all()
        asks = np.mean([bool(_ABOUT_DATA.fullmatch(cell)) for cell in cells if cell]) >= 1 / 2
        if novel and (asks or lacks_id or (numeric.any() and len(novel) == self.filled[row].sum())):
            return True
        if math.prod(novel) < _UNLIKELY and self.form.skip is None:
            raise InputError(
                f"Line {self.grid.quote(row)} holds none of the answers below it, so it may be "
                f"part of the header. Give --skip {self.lines[row]} if so, or else --skip none."
            )
        return False

    def refuse_annotations(self, rows: range, numeric: Bools) -> None:
        """A row of words near the top describes the columns, and so may the rows above it."""
        for row in rows if numeric.sum() > 1 else ():
            is_header_again = (self.cells[:row] == self.cells[row]).all(axis=1).any()
            if self.words[row, numeric].all() and not is_header_again:
                if self._answers(row)[0][numeric].any():
                    continue
                above = "".join(f", and so may line {self.grid.quote(i)}" for i in rows if i < row)
                raise InputError(
                    f"Line {self.grid.quote(row)} has words where other lines have numbers. It "
                    f"may describe the columns{above}. List the lines that are not data, as in "
                    f"--skip {self.lines[rows[0]]}-{self.lines[row]}, or give --skip none."
                )

    def _answers(self, row: int) -> tuple[Bools, list[float]]:
        """In the columns that repeat their values: which of the row's cells recur below, and for
        each that does not, the chance of a new value there (Good and Turing's estimate)."""
        below = self.cells[row + 1 :]
        copies = (below == self.cells[row]).all(axis=1)
        if copies.sum() < len(below) / 10:  # Files that were joined repeat their header.
            below = below[~copies]
        recurs, novel = np.zeros(self.cells.shape[1], bool), []
        for j in np.flatnonzero(self.filled[row]):
            counts = Counter(filter(None, below[:, j]))
            is_tick_box = len(counts) == 1 and counts.total() < len(below)  # It repeats its name.
            if 0 < len(counts) <= counts.total() / 2 and not is_tick_box:
                recurs[j] = self.cells[row, j] in counts
                if not recurs[j]:
                    novel.append(([*counts.values()].count(1) + 1) / (counts.total() + 1))
        return recurs, novel

    def _numbers_are_names(self, top: int, numeric: Bools) -> bool:
        """Whether the numbers in the first row, such as years or wavelengths, are names."""
        first_column = self.cells[top:, 0]
        if first_column[0] == "" and len({*first_column}) == len(first_column):
            return True
        values = np.vectorize(value_of)(self.cells[top:])[:, numeric & self.numbers[top]]
        first, rest = values[0], values[1:]
        steps = np.diff(first)
        if len(steps) < 1 or not ((steps > 0).all() or (steps < 0).all()):
            return False
        if len(steps) == 1 and steps[0] != 1:
            return False
        outside = (first < rest).any(axis=0) != (first > rest).any(axis=0)
        outside &= (first != rest).all(axis=0)
        rounder = (first % 1 == 0) & ((rest % 1 > 0).mean(axis=0) > 0.5)
        evenly = bool(np.ptp(steps) <= 0.1 * np.abs(steps).max())
        if evenly and (outside | rounder).mean() > 0.5:
            return True
        if len(steps) > 1 and ((evenly and steps[0] > 0) or outside.all() or not numeric.all()):
            raise self._unclear(top)
        return False

    def _unclear(self, row: int) -> InputError:
        return InputError(
            f"Line {self.grid.quote(row)} may be column names or data. "
            f"Give --header {self.lines[row]} if it holds names, or --header 0 if it is data."
        )

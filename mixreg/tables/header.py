"""Finds the column names and the first row of data, among titles, group names and units."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from mixreg.arrays import Bools, Floats
from mixreg.errors import InputError
from mixreg.tables import numerals
from mixreg.tables.grid import Grid, is_filled, matches, only
from mixreg.tables.numerals import is_missing, is_number

HEAD_ROWS = 100
_REMARK = re.compile("# |```|sep=")


def find_header(grid: Grid, given: int | None) -> tuple[int | None, int]:
    """The positions of the column names and of the first row of data. No row may be empty."""
    head = grid[:HEAD_ROWS]
    lines = head.lines.tolist()
    if given is not None:
        if given and given not in lines:
            raise InputError(f"Line {given} is empty or too far down to hold the column names.")
        return (lines.index(given), lines.index(given) + 1) if given else (None, 0)
    filled, numbers, words = _kinds_of_cell(head)
    top = _first_wide_row(head, filled, numbers)
    lower = (top + 1 + len(lines)) // 2 if len(lines) - top > 4 else len(lines) - 1
    numeric = numbers[lower:].sum(axis=0) > words[lower:].sum(axis=0)

    wordless = numeric | ~words[top + 1 :].any(axis=0)
    like_data = numeric.any() and not words[top].any(where=wordless)
    if like_data and not _numbers_are_names(head[top:], numeric & numbers[top], numeric.all()):
        # R's write.table has no name for the column of row names.
        one_short = top > 0 and words[top - 1].sum() == filled[top].sum() - 1 > 1
        return top - 1 if one_short else None, top
    # Group names above the header and units below it are words where the data have numbers.
    end, last = top + 1, len(lines) - 1
    while end < min(last, top + 3) and not numbers[end].any(where=numeric):
        if not _is_heading(head.row(end), numeric & words[end]):
            break
        end += 1
    if not numeric.any() and end < last and filled[top].sum() < filled[end].sum() - 1:
        end += 1
    if end == top + 1:
        return top, end
    return max(range(top, end), key=lambda i: len({*head.row(i), ""}) + (not filled[i, 0]) / 2), end


def shortened(row: Iterable[str]) -> str:
    """The start of a row, to quote in a message."""
    text = " ".join(" ".join(row).split())
    return repr(text if len(text) <= 40 else text[:39] + "…")


def _kinds_of_cell(head: Grid) -> tuple[Bools, Bools, Bools]:
    """Which cells are filled, which are numbers and which are words."""
    cells = head.flat()
    filled, numbers = is_filled(cells), matches(cells, numerals.UNGROUPED).copy()
    words = filled & ~numbers
    others = cells.filter(words).to_pylist()
    numbers[words] = [is_number(cell) for cell in others]
    words[words] = [not is_missing(cell) for cell in others]
    shape = (-1, len(head))
    return filled.reshape(shape).T, numbers.reshape(shape).T, (words & ~numbers).reshape(shape).T


def _first_wide_row(head: Grid, filled: Bools, numbers: Bools) -> int:
    """Where the table starts. Titles and export details are narrower, or a blank line follows."""
    counts, lines = filled.sum(axis=1), head.lines
    later = np.sort(counts[len(counts) // 3 :])
    width = int(later[3 * (len(later) - 1) // 4])
    first_column = filled[-1].argmax()
    wide = (counts > min(width - 1, max(2, width // 2))) | (
        (counts == width - 1) & ~filled[:, first_column]
    )
    starts = np.flatnonzero(wide).tolist()
    top = next((i for i in starts if counts[i] > 1 or not _REMARK.match("".join(head.row(i)))), 0)
    for row in range(top + 1, min(top + 8, len(lines) - 2)) if width <= 2 else ():
        if lines[row] > lines[row - 1] + 1 and not numbers[row].any():
            return row
    return top


def _is_heading(cells: list[str], misplaced: Bools) -> bool:
    """Whether a row with no numbers, and these words in the columns of numbers, is not data."""
    found = [cells[j] for j in np.flatnonzero(misplaced)]
    if any(cell[0].isdigit() for cell in found):
        return False
    if len(cells) > 1 and set(cells) <= {"", "-"}:
        return True  # The units of quantities that have none.
    # One word alone may be a mistyped cell, which must not cost its row.
    return len(found) > 1 or any(cell[0] in "([" for cell in found)


def _numbers_are_names(head: Grid, columns: Bools, all_numeric: bool) -> bool:
    """Whether the numbers atop ``columns``, such as years or wavelengths, are their names."""
    corner, *below = head.table.column(0).to_pylist()
    if corner == "" and len({corner, *below}) == len(head):
        return True
    values = _ungrouped_values(head)[:, columns]
    first, rest = values[0], values[1:]
    steps = np.diff(first)
    if len(steps) < 1 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if len(steps) == 1 and steps[0] != 1:
        return False
    outside = (first < np.fmin.reduce(rest, initial=np.nan)) | (
        first > np.fmax.reduce(rest, initial=np.nan)
    )
    rounder = (first % 1 == 0) & ((rest % 1 > 0).mean(axis=0) > 0.5)
    evenly = bool(np.ptp(steps) <= 0.1 * np.abs(steps).max())
    if evenly and (outside | rounder).mean() > 0.5:
        return True
    if len(steps) > 1 and (evenly or outside.all() or not all_numeric):
        raise InputError(
            f"Its first row ({shortened(head.row(0))}) may be column names or data. "
            "Give --header with its line number, or --header 0 if it is data."
        )
    return False


def _ungrouped_values(head: Grid) -> Floats:
    """The numbers that have one mark at most, taken as the decimal one; NaN for other cells."""
    cells = head.flat()
    numbers = only(cells, matches(cells, numerals.UNGROUPED))
    values = numerals.plain_floats(pc.replace_substring(numbers, ",", "."), ".")
    assert values is not None
    return values.reshape(-1, len(head)).T

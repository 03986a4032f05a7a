"""Finds the table in a grid of cells, and leaves out the titles, totals and notes around it."""

import re
import unicodedata
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import is_string_dtype

from mixreg.errors import InputError
from mixreg.tables.cells import typed_columns
from mixreg.tables.grid import Grid, is_filled, matches, may_hold
from mixreg.tables.header import find_header, shortened
from mixreg.tables.numerals import is_missing, is_number
from mixreg.tables.source import Format, Source

TAIL_ROWS = 20
_TOTAL = re.compile(
    r"(grand |column )?(totals?|sum|mean|average)( \w+)?:?|summe|gesamt|totale|totaal|合計|总计",
    re.I,
)
_STATISTIC = re.compile(
    r"n|count|median|min(imum)?|max(imum)?|range|var(iance)?|s\.?d\.?|sem?|%? ?(cv|rsd) ?%?"
    r"|(st|std|standard)[. ]*(dev(iation)?|err(or)?)?\.?",
    re.I,
)
_SUBTOTAL = r"(?i)\b(?:sub)?totals?\b|summe\b|gesamt\b"
_SUBTOTAL_WORDS = (b"total", b"summe", b"gesamt")
_FOOTNOTE = re.compile(r"[#*`]|(sources?|notes?|quelle)\b", re.I)
_MOST_QUOTED = 6


def table_from(grid: Grid, form: Format) -> Source:
    """The typed table. Each line that is left out, unless it is empty, gets a note."""
    filled = grid.has_text()
    if not filled.any():
        raise InputError("It is empty.")
    empty_lines, n_rows = grid.lines[~filled], int(filled.sum())
    grid = grid[:n_rows] if filled[:n_rows].all() else grid[filled]
    header, first = find_header(grid, form.header)
    if first == len(grid):
        raise InputError("It has column names, but no rows of data.")
    body = _without_footnotes(grid[first:])
    headings = [""] * grid.table.num_columns if header is None else grid.row(header)
    if grid.widths is not None:
        headings = _names_for_fields(
            headings, None if header is None else grid.widths[header], body
        )
    in_use = [j for j, name in enumerate(headings) if name or is_filled(body.table[j]).any()]
    body = body[: len(body) - _n_summary_rows(body)]
    names = dict(zip(in_use, _column_names([headings[j] for j in in_use]), strict=True))
    frame = typed_columns(body, names, form.decimal)
    if _ends_with_sums(frame):
        body, frame = body[:-1], frame.iloc[:-1]
    if totals := _inner_totals(frame, body, in_use):
        frame = frame.drop(index=totals).reset_index(drop=True)

    notes = ["There is no line of column names, so they are V1, V2, and so on."] * (header is None)
    above = [row for row in range(first) if row != header]
    if skipped := [*above, *(first + row for row in totals), *range(first + len(body), len(grid))]:
        notes.append(_note_of_skipping(grid, skipped))
    if n_empty := ((body.lines[0] < empty_lines) & (empty_lines < body.lines[-1])).sum():
        notes.append(f"Empty lines inside the table were skipped: {n_empty}.")
    if header is not None and not headings[in_use[0]] and len(in_use) > 1:
        # A first column with no heading names the rows, as in files from R and pandas.
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    return Source(frame, notes=notes)


def _note_of_skipping(grid: Grid, rows: list[int]) -> str:
    quoted = [f"{grid.lines[row]} ({shortened(grid.row(row))})" for row in rows[:_MOST_QUOTED]]
    more = f" and {len(rows) - _MOST_QUOTED} more" if len(rows) > _MOST_QUOTED else ""
    return f"Not data, so skipped: line {', line '.join(quoted)}{more}."


def _without_footnotes(body: Grid) -> Grid:
    """Drop last lines that are one cell of text, and are set apart or start as a note does."""
    last_cells = (column[-1].as_py() for column in body.table.itercolumns())
    if any(islice(filter(None, last_cells), 2, None)):
        return body
    tail = body[-TAIL_ROWS:]
    counts = is_filled(tail.flat()).reshape(-1, len(tail)).sum(axis=0)
    end = len(body)
    for row in range(len(tail) - 1, 0, -1):
        if counts[row] > 2 or is_number(text := "".join(tail.row(row))) or is_missing(text):
            break
        apart = counts[row] == 1 < counts.max() and tail.lines[row] > tail.lines[row - 1] + 1
        if apart or (_FOOTNOTE.match(text) and counts[row] < max(2, counts.max())):
            end = len(body) - len(tail) + row
    return body if end == len(body) else body[:end]


def _names_for_fields(names: list[str], n_names: int | None, body: Grid) -> list[str]:
    """Check that every line has a field for each name, so that no value is in the wrong column."""
    assert body.widths is not None
    width = int(np.bincount(body.widths).argmax() if n_names is None else n_names)
    beyond = body.has_text(width)
    # R's write.table gives the row names no heading. Unquoted decimal commas look much the same.
    if (
        beyond.any()
        and (body.widths == width + 1).all()
        and pc.count_distinct(body.table[0]).as_py() == len(body)
        and (body.separator != "," or not matches(body.table[width], r"\d+").all())
    ):
        return ["", *names[:-1]]
    needed = max(j + 1 for j in range(width) if names[j] or n_names is None)
    if (wrong := beyond | (body.widths < needed)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Line {body.lines[row]} ({shortened(body.row(row))}) has {body.widths[row]} fields, "
            f"where the table has {width}. Add what is missing, or put quotation marks around any "
            f"value that holds {body.separator!r}."
        )
    return names


def _column_names(headings: list[str]) -> list[str]:
    names = [
        " ".join(unicodedata.normalize("NFC", name).split()) or f"V{j + 1}"
        for j, name in enumerate(headings)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Two columns are named {repeated[0]!r}. Rename one of them, or give --header 0 if "
            "the first line is data."
        )
    return names


def _n_summary_rows(body: Grid) -> int:
    """How many of the last rows are a total or a mean, or the statistics that come with one."""
    is_total = []
    for row in range(len(body) - 1, max(1, len(body) - 13), -1):
        column = next(each for each in body.table.itercolumns() if each[row].as_py())
        label = column[row].as_py()
        total = bool(_TOTAL.fullmatch(label))
        if not (total or _STATISTIC.fullmatch(label.rstrip(":"))):
            break
        if pc.sum(pc.equal(column, label)).as_py() > 1:
            break
        is_total.append(total)
    if not any(is_total):
        return 0
    # Just one such label above the total may be a name: Max, or SD for South Dakota.
    return len(is_total) - (is_total[::-1].index(True) == 1)


def _inner_totals(frame: pd.DataFrame, body: Grid, in_use: list[int]) -> list[int]:
    """The positions of rows that are called totals, if they do add up the other rows."""
    for name, j in zip(frame.columns, in_use[:2], strict=False):
        if not is_string_dtype(frame[name]) or not may_hold(body.table[j], _SUBTOTAL_WORDS):
            continue
        called = np.asarray(pc.match_substring_regex(body.table[j], _SUBTOTAL))
        if 0 < called.sum() <= len(frame) / 3:
            numbers = frame.select_dtypes("number")
            ratios = (numbers[called].sum() / numbers[~called].sum()).to_numpy(float)
            # Subtotals with a grand total count each row twice.
            if np.isclose(ratios[:, None], [1, 2], rtol=1e-6).any():
                return np.flatnonzero(called).tolist()
    return []


def _ends_with_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row, with no label to say so, adds up the others."""
    exceeds = []
    for _, column in frame.items():
        if column.dtype.kind not in "fi" or np.isnan(last := (values := column.to_numpy())[-1]):
            continue
        if len(values) < 5 or last == 0 or not np.isclose(np.nansum(values[:-1]), last, rtol=1e-6):
            return False
        exceeds.append(abs(last) > np.fmax.reduce(np.abs(values[:-1])))
    return len(exceeds) > 1 and any(exceeds)

"""Finds the table in a grid of cells, and leaves out the titles, totals and notes around it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mixreg.arrays import Bools
from mixreg.errors import InputError
from mixreg.tables.cells import typed_columns
from mixreg.tables.grid import Grid, is_among, is_filled, matches
from mixreg.tables.header import column_names, find_header, headings_of
from mixreg.tables.numerals import is_missing, is_number
from mixreg.tables.source import Format, Source
from mixreg.tables.totals import summary_rows

_TAIL_ROWS = 20
_FOOTNOTE = re.compile(r"[#*`]|(sources?|notes?|quelle)\b", re.I)
_MOST_QUOTED = 6


def table_from(whole: Grid, form: Format) -> Source:
    """The typed table. Each line that is left out, unless it is empty, gets a note."""
    filled = whole.has_text()
    if not filled.any():
        raise InputError("It is empty.")
    if form.header != 0 and _holds_only_boxes(whole[(top := int(filled.argmax())) :]):
        filled[top:] = True  # An empty row is someone who ticked nothing.
        form = replace(form, header=int(whole.lines[top]), skip=form.skip or [])
    grid = whole[filled & ~np.isin(whole.lines, form.skip or ())]
    naming, first = find_header(grid, form)
    if first == len(grid):
        raise InputError("It has column names, but no rows of data.")
    body, guessing = grid[first:], form.skip != []
    headings = headings_of([grid.row(i) for i in naming] or [[""] * grid.table.num_columns])
    if guessing:
        body = _without_footnotes(body)
    if guessing and naming:
        body = body[~_copies(body, grid.row(naming[0]))]
    if grid.widths is not None:
        headings = _names_for_fields(headings, grid.widths[naming].max() if naming else None, body)
    in_use = [j for j, name in enumerate(headings) if name or is_filled(body.table[j]).any()]
    names = dict(zip(in_use, column_names([headings[j] for j in in_use]), strict=True))
    source, notes = typed_columns(body, names, form), []
    if guessing:
        totals, kept = summary_rows(body, source.frame, in_use)
        if kept.any():
            line = body.quote(int(kept.argmax()))
            notes.append(f"Line {line} does not add up the others, so it stays (see --skip).")
        if totals.any():
            body = body[~totals]
            source = typed_columns(body, names, form)

    if not naming:
        notes.append("No line holds column names, so they are V1, V2, ... (--header overrules).")
    used = np.isin(whole.lines, np.r_[body.lines, grid.lines[naming[:1]]])
    if len(rows := np.flatnonzero(filled & ~used)):
        quoted = ", line ".join(map(whole.quote, rows[:_MOST_QUOTED]))
        more = f" and {len(rows) - _MOST_QUOTED} more" if len(rows) > _MOST_QUOTED else ""
        notes.append(f"Not data, so skipped: line {quoted}{more}.")
    empty_lines = whole.lines[~filled]
    if n_empty := ((body.lines[0] < empty_lines) & (empty_lines < body.lines[-1])).sum():
        notes.append(f"Empty lines inside the table were skipped: {n_empty}.")
    if naming and not headings[in_use[0]] and len(in_use) > 1:
        # A first column with no heading names the rows, as in files from R and pandas.
        source.frame = source.frame.set_index(source.frame.columns[0]).rename_axis(None)
    source.notes[:0], source.precedent.header = notes, [grid.row(i) for i in naming]
    return source


def _holds_only_boxes(grid: Grid) -> bool:
    """Whether, below a line of names, each column is blank or holds one mark."""
    values = (set(text.unique().to_pylist()) for text in grid.table[1:1000].columns)
    marked = all("" in each and len(each) <= 2 for each in values)
    return marked and len(grid) > 5 and grid.table.num_columns > 1 and all(grid.row(0))


def _without_footnotes(body: Grid) -> Grid:
    """Drop last lines that are one cell of text, and are set apart or start as a note does."""
    if sum(map(bool, body.row(-1))) > 2:
        return body
    tail = body[-_TAIL_ROWS:]
    counts = np.sum([is_filled(column) for column in tail.table.columns], axis=0)
    end = len(body)
    for row in range(len(tail) - 1, 0, -1):
        if counts[row] > 2 or is_number(text := "".join(tail.row(row))) or is_missing(text):
            break
        apart = counts[row] == 1 < counts.max() and tail.lines[row] > tail.lines[row - 1] + 1
        if apart or (_FOOTNOTE.match(text) and counts[row] < max(2, counts.max())):
            end = len(body) - len(tail) + row
    return body[:end]


def _copies(body: Grid, header: list[str]) -> Bools:
    """The rows that repeat the header, as in files that were joined."""
    pairs = list(zip(body.table.columns, header, strict=True))
    found = is_among(body.table[0], header[:1])
    for column, cell in pairs if found.any() else ():
        found &= is_among(column, [cell])
    # Tick boxes and numbered columns hold their own names.
    named = (not is_number(cell) and not is_among(text, [cell, ""]).all() for text, cell in pairs)
    return found & (0 < found.mean() < 0.25 and any(named))


def _names_for_fields(names: list[str], n_names: int | None, body: Grid) -> list[str]:
    """Check that every line has a field for each name, so that no value is in the wrong column."""
    assert body.widths is not None
    width = int(np.bincount(body.widths).argmax() if n_names is None else n_names)
    beyond = body.has_text(width)
    # R's write.table gives the row names no heading. Unquoted decimal commas look much the same.
    one_more = beyond.any() and (body.widths == width + 1).all()
    decimals = one_more and body.separator == "," and matches(body.table[width], r"\d+").all()
    if one_more and not decimals and pc.count_distinct(body.table[0]).as_py() == len(body):
        return ["", *names[:-1]]
    needed = max(j + 1 for j in range(width) if names[j] or n_names is None)
    if (wrong := beyond | (body.widths < needed)).any():
        row = int(wrong.argmax())
        tabs = " If tabs only line the values up, give --separator space."
        raise InputError(
            f"Line {body.quote(row)} has {body.widths[row]} fields, where the table has {width}. "
            "Add what is missing, put quotation marks around any value that holds "
            f"{body.separator!r}, or --skip the line.{tabs if body.separator == chr(9) else ''}"
        )
    return names

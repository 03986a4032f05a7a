"""A summary's tables, laid out so that a page can show every column."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from mixreg.report.digits import written_table
from mixreg.report.rows import heading
from mixreg.summary import Summary

MOST_ROWS = 200
MOST_COLUMNS = 40
# Widths in em, for the widest of the usual fonts. A cell's padding grows with the page, to a limit.
_PAGE, _PADDING, _PADDING_SHARE = 74, 1.1, 0.02
_LETTERS = {**dict.fromkeys("().,:-fijlrtI", 0.4), **dict.fromkeys("%<>mwMW", 1.0)}
_PIECE = re.compile(r"[^ _]{0,18}?(?:_|[a-z]-(?=[a-z]))|[^ ]{1,20}")


@dataclass
class Column:
    """A heading and its cells, as text."""

    heading: str
    cells: list[str]

    @cached_property
    def width(self) -> float:
        """The least that its text can take, with each word on a line."""
        words = {word for text in (self.heading, *self.cells) for word in _PIECE.findall(text)}
        return max((sum(map(_letter_width, word)) for word in words), default=0)


@dataclass
class Block:
    """As many of a table's columns as fit the page, beside its rows' labels."""

    labels: list[Column]
    columns: list[Column]

    @property
    def width(self) -> int:
        """In a narrower window the type shrinks a little, and then each row becomes a list."""
        widths = [each.width for each in (*self.labels, *self.columns)]
        unpadded = max(0.1, 1 - _PADDING_SHARE * len(widths))
        return math.ceil(min(sum(widths) / unpadded, sum(widths) + _PADDING * len(widths)))


@dataclass
class Table:
    """What the page shows of one table."""

    title: str
    across: str
    """What the columns are, such as "class"."""
    blocks: list[Block]
    remark: str


def laid_out(summary: Summary, of_means: Mapping[Any, float]) -> Iterator[Table]:
    """The tables. One of standard errors joins the table before it, if their labels agree."""
    waiting = list(summary.tables.items())
    while waiting:
        title, table = waiting.pop(0)
        errors = None
        if waiting and waiting[0][0].startswith("Standard errors"):
            same = map(pd.Index.equals, table.axes, waiting[0][1].axes)
            errors = waiting.pop(0)[1] if all(same) else None
        yield table_of(title, table, errors, of_means, whole=title in summary.uncut)


def table_of(
    title: str,
    table: pd.DataFrame,
    errors: pd.DataFrame | None,
    of_means: Mapping[Any, float],
    *,
    whole: bool,
) -> Table:
    """Unless it must be ``whole``, a table that is too large to read shows its start."""
    (n_rows, n_columns), remarks = table.shape, []
    if not whole and (n_rows > MOST_ROWS or n_columns > MOST_COLUMNS):
        table = table.iloc[:MOST_ROWS, :MOST_COLUMNS]
        errors = None if errors is None else errors.iloc[:MOST_ROWS, :MOST_COLUMNS]
        remarks.append(
            f"These are the first {len(table)} of {n_rows:,} rows, and {table.shape[1]} of "
            f"{n_columns:,} columns. The CSV file and summary() have them all."
        )
    if errors is not None:
        remarks.append("Standard errors are in brackets.")
    if {"se", "lower", "upper"} <= set(table.columns):
        remarks.append("se is the standard error; lower and upper bound a 95% interval.")
    for axis in (axis for axis in (0, 1) if table.axes[axis].name == "cluster"):
        table = table.rename({0: "noise"}, axis=axis)
    labels = [
        Column(heading(name), list(map(heading, table.index.get_level_values(level))))
        for level, name in enumerate(table.index.names)
    ]
    cells = written_table(title, table, errors, of_means)
    columns = [Column(heading(n), each) for n, each in zip(table.columns, cells, strict=True)]
    across = ", ".join(filter(None, map(heading, table.columns.names)))
    return Table(title, across, _blocks(labels, columns), " ".join(remarks))


def breakable(text: str) -> Markup:
    """Escaped text, in which a long name may break after an underscore or hyphen, or anywhere."""
    words = (_PIECE.findall(word) for word in text.split(" "))
    return Markup(" ").join(Markup("<wbr>").join(map(escape, pieces)) for pieces in words)


def _blocks(labels: list[Column], columns: list[Column]) -> list[Block]:
    """The fewest blocks of about equal length that each fit."""
    for count in range(1, len(columns) + 1):
        parts = np.array_split(np.arange(len(columns)), count)
        blocks = [Block(labels, [columns[j] for j in part]) for part in parts]
        if count == len(columns) or all(block.width <= _PAGE for block in blocks):
            return blocks
    return [Block(labels, [])]


def _letter_width(letter: str) -> float:
    return _LETTERS.get(letter, 0.76 if letter.isupper() else 0.64)

"""Every cell of a file as text, in Arrow's columns: a Python string for each is far slower."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import map_threads

Text: TypeAlias = Any
"""A `pyarrow.ChunkedArray` of strings."""


@dataclass
class Grid:
    """Rows of cells, with no spaces around them."""

    table: pa.Table
    lines: Ints
    """Each row's line in the file, from 1."""
    widths: Ints | None = None
    """In a text file, the number of fields on each line."""
    stored: Floats | None = None
    """In a workbook, the cells that are stored as numbers, and NaN for the others."""
    separator: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Bools) -> "Grid":
        if not isinstance(rows, slice) and rows.all():
            return self
        return replace(
            self,
            table=self.table[rows] if isinstance(rows, slice) else self.table.filter(rows),
            lines=self.lines[rows],
            widths=None if self.widths is None else self.widths[rows],
            stored=None if self.stored is None else self.stored[rows],
        )

    def row(self, position: int) -> list[str]:
        """One row's cells."""
        return [column[position].as_py() for column in self.table.itercolumns()]

    def quote(self, position: int) -> str:
        """A row's line and its start, for a message."""
        text = " ".join(" ".join(self.row(position)).split())
        return f"{self.lines[position]} ({text if len(text) <= 40 else text[:39] + '…'!r})"

    def has_text(self, start: int = 0) -> Bools:
        """Whether each row has any text from column ``start`` on. One column usually settles it."""
        found = np.zeros(len(self), bool)
        for column in self.table.columns[start:]:
            found |= is_filled(column)
            if found.all():
                break
        return found


def table_of(columns: Sequence[Text]) -> pa.Table:
    """Columns under their positions."""
    return pa.Table.from_arrays(columns, [str(j) for j in range(len(columns))])


def map_columns(function: Callable[[Any], Any], columns: Sequence[Any], n_rows: int) -> list[Any]:
    """``function`` of each column; on threads if they are long, since Arrow frees the GIL."""
    return map_threads(function, columns, None if n_rows > 20_000 else 1)


def is_filled(text: Text) -> Bools:
    """Whether each cell holds anything."""
    return np.asarray(pc.binary_length(text)) > 0


def is_among(text: Text, words: Collection[str]) -> Bools:
    """Whether each cell is one of the ``words``."""
    return np.asarray(pc.is_in(text, pa.array(words, pa.string())))


def matches(text: Text, pattern: str) -> Bools:
    """Whether the whole of each cell fits a regular expression."""
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"), bool)


def normalised(text: Text, form: Literal["NFC", "NFKC"]) -> Text:
    """The cells in one of Unicode's normal forms."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    words = text.unique()
    normal = pa.array([unicodedata.normalize(form, word) for word in words.to_pylist()])
    return normal.take(pc.index_in(text, words))

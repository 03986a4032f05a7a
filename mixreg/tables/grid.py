"""Every cell of a file as text, in Arrow's columns: a Python string for each is far slower."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mixreg.arrays import Bools, Floats, Ints
from mixreg.parallel import map_threads

Text: TypeAlias = Any
"""A `pyarrow.ChunkedArray` of strings."""
Item = TypeVar("Item")
Result = TypeVar("Result")

LONG = 20_000
"""With more rows than this, a column is worth a thread."""
_LARGE = pa.large_string()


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

    def flat(self) -> Text:
        """All the cells, one column after another."""
        chunks = chain.from_iterable(column.chunks for column in self.table.itercolumns())
        return pa.chunked_array([pa.concat_arrays(list(chunks))])

    def has_text(self, start: int = 0) -> Bools:
        """Whether each row has any text from column ``start`` on. One column usually settles it."""
        found = np.zeros(len(self), bool)
        for j in range(start, self.table.num_columns):
            found |= is_filled(self.table.column(j))
            if found.all():
                break
        return found


def text_table(rows: Sequence[Sequence[str]], width: int = 0) -> pa.Table:
    """Rows of any lengths, filled out with empty cells to at least ``width``."""
    columns = [*zip_longest(*rows, fillvalue="")]
    columns += [("",) * len(rows)] * (width - len(columns))
    return table_of([pa.array(column, pa.string()) for column in columns])


def table_of(columns: Sequence[Text]) -> pa.Table:
    """Columns under their positions."""
    return pa.Table.from_arrays(columns, [str(j) for j in range(len(columns))])


def map_columns(
    function: Callable[[Item], Result], columns: Sequence[Item], n_rows: int
) -> list[Result]:
    """``function`` of each column; on threads if they are long, since Arrow frees the GIL."""
    return map_threads(function, columns, None) if n_rows > LONG else [*map(function, columns)]


def is_filled(text: Text) -> Bools:
    """Whether each cell holds anything."""
    return np.asarray(pc.binary_length(text)) > 0


def matches(text: Text, pattern: str) -> Bools:
    """Whether the whole of each cell fits a regular expression."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return np.asarray(found.fill_null(False) if found.null_count else found)


def only(text: Text, kept: Bools) -> Text:
    """Nulls in place of all other cells."""
    parts = np.split(kept, np.cumsum([len(chunk) for chunk in text.chunks])[:-1])
    return pa.chunked_array([*map(only_in, text.chunks, parts)], text.type)


def only_in(chunk: pa.Array, kept: Bools) -> pa.Array:
    """`only` for one chunk. It copies no text, unlike ``if_else``, which Arrow 17 also garbles."""
    valid = np.zeros(chunk.offset + len(chunk), bool)
    valid[chunk.offset :] = kept & np.asarray(chunk.is_valid()) if chunk.null_count else kept
    buffers = [pa.py_buffer(np.packbits(valid, bitorder="little")), *chunk.buffers()[1:]]
    return pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset)


def bytes_of(chunk: pa.Array) -> NDArray[np.int8]:
    """A chunk's cells end to end, without a copy. All that is not ASCII is negative."""
    _, offsets, data = chunk.buffers()
    kind = np.int64 if chunk.type == _LARGE else np.int32
    bounds = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)[chunk.offset :]
    return np.frombuffer(data or b"", np.int8, bounds[-1] - bounds[0], bounds[0])


def may_hold(text: Text, words: Sequence[bytes]) -> bool:
    """False if no cell holds any of the ``words``, in any case. It looks at all cells at once."""
    has_letters = any(map(bytes.isalpha, words))
    parts = (part.lower() if has_letters else part for part in _joined(text))
    return any(word in part for part in parts for word in words)


def is_bare(text: Text) -> bool:
    """Whether the cells hold visible ASCII alone, and so no spaces or line breaks."""
    return all(bytes_of(chunk).min(initial=127) > ord(" ") for chunk in text.chunks if len(chunk))


def normalised(text: Text, form: Literal["NFC", "NFKC"]) -> Text:
    """The cells in one of Unicode's normal forms."""
    if all(unicodedata.is_normalized(form, part.decode()) for part in _joined(text)):
        return text
    cells = [cell and unicodedata.normalize(form, cell) for cell in text.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def _joined(text: Text) -> Iterator[bytes]:
    return (bytes_of(chunk).tobytes() for chunk in text.chunks if len(chunk))

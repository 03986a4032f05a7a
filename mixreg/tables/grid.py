"""Every cell of a file as text, in Arrow's columns: a Python string for each is far slower."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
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
_BATCH_CELLS = 2**16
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
        """All the cells, one column after another. It copies them, so it is for a few rows."""
        columns = self.table.combine_chunks().to_batches()[0].to_struct_array().flatten()
        return pa.chunked_array([pa.concat_arrays(columns)])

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


def stacked(
    above: Sequence[Sequence[str]], table: pa.Table, below: Sequence[Sequence[str]]
) -> pa.Table:
    """A table with more rows, of any lengths, at each end."""
    if not above and not below:
        return table
    width = max(table.num_columns, *map(len, above), *map(len, below))
    for j in range(table.num_columns, width):
        table = table.append_column(str(j), pa.repeat("", len(table)))
    ends = text_table([*above, *below], width)
    return pa.concat_tables([ends[: len(above)], table, ends[len(above) :]])


def table_of(columns: Sequence[Text]) -> pa.Table:
    """Columns under their positions."""
    return pa.Table.from_arrays(columns, [str(j) for j in range(len(columns))])


def batches(columns: Sequence[Item], n_rows: int) -> list[Sequence[Item]]:
    """Short columns in groups, since a call to Arrow costs as much as hundreds of cells."""
    size = max(1, _BATCH_CELLS // n_rows)
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def end_to_end(columns: Sequence[Text]) -> Text:
    """The cells of a batch as one column."""
    if len(columns) == 1:
        return columns[0]
    chunks = [chunk for column in columns for chunk in column.chunks]
    return pa.chunked_array([pa.concat_arrays(chunks)])


def map_batches(
    function: Callable[[Sequence[Item]], Result], work: Sequence[Sequence[Item]], n_rows: int
) -> list[Result]:
    """``function`` of each batch; on threads if they hold many cells in all."""
    return map_threads(function, work, None if n_rows * sum(map(len, work)) > _BATCH_CELLS else 1)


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
    bounds = _bounds(chunk)
    return np.frombuffer(chunk.buffers()[2] or b"", np.int8, bounds[-1] - bounds[0], bounds[0])


def ends_in_digit(chunk: pa.Array) -> Bools:
    """Whether each cell does, in a small part of a pattern's time."""
    bounds, cells = _bounds(chunk), bytes_of(chunk).view(np.uint8)
    if not len(cells):
        return np.zeros(len(chunk), bool)
    last = cells.take(bounds[1:] - (bounds[0] + 1))
    return np.asarray((last - ord("0") < 10) & (bounds[1:] > bounds[:-1]))


def may_hold(text: Text, words: Sequence[bytes]) -> bool:
    """False if no cell holds any of the ``words``, in any case. It looks at all cells at once."""
    has_letters = any(map(bytes.isalpha, words))
    parts = (part.lower() if has_letters else part for part in _joined(text))
    return any(word in part for part in parts for word in words)


def is_bare(text: Text) -> bool:
    """Whether the cells hold visible ASCII alone, and so no spaces or line breaks."""
    return all(bytes_of(chunk).min(initial=127) > ord(" ") for chunk in text.chunks if len(chunk))


def is_utf8(text: Text) -> bool:
    """Whether the cells' bytes are what Arrow takes them for."""
    with suppress(pa.ArrowInvalid):
        text.validate(full=True)
        return True
    return False


def normalised(text: Text, form: Literal["NFC", "NFKC"]) -> Text:
    """The cells in one of Unicode's normal forms."""
    if all(unicodedata.is_normalized(form, part.decode()) for part in _joined(text)):
        return text
    cells = [cell and unicodedata.normalize(form, cell) for cell in text.to_pylist()]
    return pa.chunked_array([cells], pa.string())


def _bounds(chunk: pa.Array) -> NDArray[Any]:
    kind = np.int64 if chunk.type == _LARGE else np.int32
    return np.frombuffer(chunk.buffers()[1], kind, chunk.offset + len(chunk) + 1)[chunk.offset :]


def _joined(text: Text) -> Iterator[bytes]:
    return (bytes_of(chunk).tobytes() for chunk in text.chunks if len(chunk))

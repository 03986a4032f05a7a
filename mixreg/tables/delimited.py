"""CSV and its relatives: from bytes to a grid of text cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mixreg.errors import InputError
from mixreg.tables.grid import (
    Grid,
    Text,
    batches,
    end_to_end,
    is_bare,
    is_filled,
    is_utf8,
    map_batches,
    may_hold,
    stacked,
    table_of,
    text_table,
)
from mixreg.tables.header import HEAD_ROWS
from mixreg.tables.layout import TAIL_ROWS, table_from
from mixreg.tables.numerals import is_missing, is_number
from mixreg.tables.source import Format, Source

Content = Path | bytes
"""A file is read where it is, so that its bytes take no memory."""
Rows = dict[int, list[str]]
"""Rows of cells, by the line on which they start."""

# A table has too few words to tell other code pages apart: with them, °C is read as Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = "\t;|,"  # The comma is last, since it may be a decimal mark.
_LINE_ENDS = (b"\n", b"\r")
_FEW_CELLS = 2000
_END_BYTES = 2**12
_OPEN_QUOTE = "Line {} seems to have a quotation mark that never closes. Close it, or remove it."


def read_delimited(content: Content, form: Format) -> Source:
    """Read a table from separated text."""
    if form.encoding is None:
        with suppress(UnicodeDecodeError):
            return table_from(_grid(content, form.separator), form)
    import charset_normalizer

    readings = charset_normalizer.from_bytes(
        content.read_bytes() if isinstance(content, Path) else content,
        cp_isolation=[form.encoding] if form.encoding else _ENCODINGS,
        threshold=1.0,
    )
    if (decoded := readings.best()) is None:
        raise InputError(
            f"It is not text in {form.encoding or 'Unicode or cp1252'}, nor another kind of table "
            "that mixreg reads. If it is text, name its --encoding."
        )
    text = str(decoded)
    source = table_from(_grid(text.encode(), form.separator), form)
    if not form.encoding and not decoded.encoding.startswith("utf"):
        example = "".join(re.findall(r"\w{0,9}[^\0-\x7f]\w{0,9}", text[:100_000])[:1])
        source.notes.append(
            f"The text is not UTF-8, and was read as {decoded.encoding}. If names look wrong"
            f"{f' ({example})' if example else ''}, give the --encoding, such as cp1250."
        )
    return source


def _grid(content: Content, separator: str | None) -> Grid:
    """The cells of UTF-8 text."""
    separator = separator or _find_separator(content)
    with closing(_rows(content, separator)) as rows:
        head, n_cells, even = {}, 0, None
        for line, row in rows:
            head[line], n_cells = row, n_cells + len(row)
            if n_cells > _FEW_CELLS and len(head) > 4:
                even = _even_grid(content, separator, head)
                break
        grid, spaced = even or _uneven_grid(head | dict(rows), separator)
    lost_line_ends = separator == " " and not even
    if lost_line_ends or any(may_hold(text, _LINE_ENDS) for text in spaced.values()):
        _refuse_stray_quotes(content, separator)
    if spaced:
        columns = grid.table.columns
        for j, text in spaced.items():
            columns[j] = pc.utf8_trim_whitespace(text)
        grid.table = table_of(columns)
    return grid


def _lines(content: Content) -> IO[str]:
    file = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    return io.TextIOWrapper(file, "utf-8-sig", newline="")


def _find_separator(content: Content) -> str:
    """The separator that splits the most lines into the same number of fields."""
    with _lines(content) as file:
        head = list(islice(file, HEAD_ROWS))
    if declared := re.match(r'"?sep=(.)"?\s', "".join(head[:1])):
        return declared[1]
    lines = [line for line in head if not line.isspace()]
    if _is_one_column(lines):
        return ";"
    text = "".join(head)
    present = [each for each in _SEPARATORS if each in text]
    may_be_spaces = any(map(is_number, " ".join(lines[-2:]).split()))

    def widths(separator: str) -> Iterator[int]:
        if separator != " " and '"' not in text:
            yield from (line.count(separator) + 1 for line in head)
        else:
            with suppress(InputError):  # The rows before a field that is too long will do.
                yield from (len(row) for _, row in islice(_rows(content, separator), HEAD_ROWS))

    def even_lines(separator: str) -> int:
        return max(Counter(n for n in widths(separator) if n > 1).values(), default=0)

    if len(present) == 1 and not may_be_spaces and any(n > 1 for n in widths(present[0])):
        return present[0]
    counts = {each: even_lines(each) if each in present else 0 for each in _SEPARATORS}
    best = max(counts, key=lambda separator: counts[separator])
    if 2 * counts[best] < len(lines) and may_be_spaces:
        return " " if even_lines(" ") > len(lines) / 2 else best
    return best


def _is_one_column(lines: list[str]) -> bool:
    """Whether a heading stands above a number on each line, so that commas are decimal marks."""
    short = (line.strip() for line in lines if len(line) < 400)
    numbers = [line for line in short if is_number(line) or is_missing(line)]
    heading = lines[: len(lines) - len(numbers)]
    if not heading or not numbers or any(" " in number for number in numbers):
        return False
    return not any(map(is_number, heading)) and not re.search("[,;\t]", heading[-1])


def _rows(content: Content, separator: str) -> Generator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    with _lines(content) as file:
        reader, line = _reader(file, separator), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{_OPEN_QUOTE.format(line)} ({error})") from None


def _refuse_stray_quotes(content: Content, separator: str) -> None:
    """A cell may span lines only if it closes properly. Otherwise it has swallowed rows."""
    with _lines(content) as file:
        reader = _reader(file, separator, strict=True)
        while True:
            line = reader.line_num + 1
            try:
                if next(reader, None) is None:
                    return
            except csv.Error:
                if reader.line_num > line:
                    raise InputError(_OPEN_QUOTE.format(line)) from None


def _reader(file: IO[str], separator: str, strict: bool = False) -> Any:
    lines = map(str.strip, file) if separator == " " else file
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _uneven_grid(rows: Rows, separator: str) -> tuple[Grid, dict[int, Text]]:
    """The cells as they stand, and the columns that may have spaces around them."""
    widths = np.array([len(row) for row in rows.values()])
    grid = Grid(text_table([*rows.values()]), np.array([*rows]), widths, separator=separator)
    return grid, _spaced_columns(grid.table)


def _even_grid(content: Content, separator: str, head: Rows) -> tuple[Grid, dict[int, Text]] | None:
    """The same as `_uneven_grid` many times faster, if all lines but a few at each end are even."""
    widths = [len(row) for row in head.values()]
    width = max(widths[-3:])
    n_above = max(
        (i + 1 for i, each in enumerate(widths[:-1]) if each not in (0, width)), default=0
    )
    lines, above = [*head][: n_above + 1], [*head.values()][:n_above]
    file = (
        pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(os.fsencode(content))
    )
    end = b"" if separator == " " else _uneven_end(file, separator, width)
    table = _even_lines(file, file.size() - len(end), separator, lines[-1], width)
    if table is None or not len(table):
        return None
    if end and any(may_hold(text, _LINE_ENDS) for text in table[-1:].columns):
        return None  # The end may have been cut off inside a cell.
    if separator == " " and (max(head) > len(head) or not _is_singly_spaced(table)):
        return None
    below = [row for _, row in _rows(end, separator)]
    all_widths = np.full(n_above + len(table) + len(below), width)
    all_widths[:n_above], all_widths[n_above + len(table) :] = widths[:n_above], [*map(len, below)]
    all_lines = np.arange(lines[-1] - n_above, lines[-1] - n_above + len(all_widths))
    all_lines[:n_above] = lines[:-1]
    table = stacked(above, table, below)
    spaced = _spaced_columns(table)
    if not all(map(is_utf8, spaced.values())):
        return None
    # Arrow cannot skip spaces before a quotation mark.
    quoted = (text for text in spaced.values() if may_hold(text, [b'"']))
    if any(pc.any(pc.match_substring_regex(text, '^ +"')).as_py() for text in quoted):
        return None
    for text in (text for text in spaced.values() if may_hold(text, _LINE_ENDS)):
        breaks = pc.count_substring_regex(text[n_above:-1], r"\r\n|\r|\n")
        all_lines[n_above + 1 :] += np.cumsum(breaks)
    return Grid(table, all_lines, all_widths, separator=separator), spaced


def _uneven_end(file: pa.NativeFile, separator: str, width: int) -> bytes:
    """The last lines, from the first of them that may not have ``width`` fields: footnotes."""
    size = min(file.size(), _END_BYTES)
    end: bytes = file.read_at(size, file.size() - size)
    lines, mark = end.splitlines(keepends=True)[1:][-TAIL_ROWS:], separator.encode()
    even = [*takewhile(lambda line: line.count(mark) == width - 1 or line.isspace(), lines)]
    return b"".join(lines[len(even) :])


def _even_lines(
    file: pa.NativeFile, n_bytes: int, separator: str, first: int, width: int
) -> pa.Table | None:
    """The lines from ``first`` on, as text. None unless each has ``width`` fields, or is empty.

    Their encoding is not checked: only the columns that are not plain ASCII need that.
    """
    names = [str(j) for j in range(width)]
    # Each block costs some work for each column, so it should hold many rows.
    block_size = min(2**28, max(2**22, 2**12 * width))
    reading = pyarrow.csv.ReadOptions(
        column_names=names, skip_rows=first - 1, block_size=block_size
    )
    types = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), check_utf8=False
    )
    # The first way is quicker, and fails if a cell that spans lines also spans blocks.
    for spanning in (False, True):
        parsing = pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=spanning, ignore_empty_lines=False
        )
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(file.get_stream(0, n_bytes), reading, parsing, types)
    return None


def _is_singly_spaced(table: pa.Table) -> bool:
    """Whether one space parts all cells. To Arrow, two have an empty cell between them."""
    filled = is_filled(table[0])
    return all(
        (is_filled(text) == filled).all() and not may_hold(text, (b"\t", *_LINE_ENDS))
        for text in table.itercolumns()
    )


def _spaced_columns(table: pa.Table) -> dict[int, Text]:
    columns = table.columns

    def spaced(batch: Sequence[int]) -> list[int]:
        if is_bare(end_to_end([columns[j] for j in batch])):
            return []
        return [j for j in batch if len(batch) == 1 or not is_bare(columns[j])]

    found = map_batches(spaced, batches(range(len(columns)), len(table)), len(table))
    return {j: columns[j] for batch in found for j in batch}

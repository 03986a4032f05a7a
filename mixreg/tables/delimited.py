"""CSV and its relatives: from bytes to a grid of text cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mixreg.errors import InputError
from mixreg.tables.grid import Grid, Text, is_bare, map_columns, may_hold, table_of, text_table
from mixreg.tables.header import HEAD_ROWS
from mixreg.tables.layout import table_from
from mixreg.tables.numerals import is_missing, is_number
from mixreg.tables.source import Format, Source

Content = Path | bytes
"""A file is read where it is, so that its bytes take no memory."""

# A table has too few words to tell other code pages apart: with them, °C is read as Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = "\t;|,"  # The comma is last, since it may be a decimal mark.
_LINE_ENDS = (b"\n", b"\r")
_FEW_CELLS = 2000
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
    grid, spaced = _even_grid(content, separator) or _uneven_grid(content, separator)
    if separator == " " or any(may_hold(text, _LINE_ENDS) for text in spaced.values()):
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

    def even_lines(separator: str) -> int:
        widths: Counter[int] = Counter()
        if not any(separator in line for line in head):
            return 0
        if separator != " " and not any('"' in line for line in head):
            widths.update(line.count(separator) + 1 for line in head)
        else:
            with suppress(InputError):  # The rows before a field that is too long will do.
                widths.update(len(row) for _, row in islice(_rows(content, separator), HEAD_ROWS))
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {separator: even_lines(separator) for separator in _SEPARATORS}
    best = max(counts, key=lambda separator: counts[separator])
    if 2 * counts[best] < len(lines) and any(map(is_number, " ".join(lines[-2:]).split())):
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


def _rows(content: Content, separator: str) -> Iterator[tuple[int, list[str]]]:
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


def _uneven_grid(content: Content, separator: str) -> tuple[Grid, dict[int, Text]]:
    """The cells as they stand, and the columns that may have spaces around them."""
    rows = dict(_rows(content, separator))
    widths = np.array([len(row) for row in rows.values()])
    grid = Grid(text_table([*rows.values()]), np.array([*rows]), widths, separator=separator)
    return grid, _spaced_columns(grid.table)


def _even_grid(content: Content, separator: str) -> tuple[Grid, dict[int, Text]] | None:
    """The same as `_uneven_grid` many times faster, if all lines but the first few are regular."""
    head, n_cells = {}, 0
    for line, row in _rows(content, separator) if separator != " " else ():
        head[line], n_cells = row, n_cells + len(row)
        if n_cells > _FEW_CELLS and len(head) > 4:
            break
    else:
        return None
    widths = [len(row) for row in head.values()]
    width = max(widths[-3:])
    n_above = max(
        (i + 1 for i, each in enumerate(widths[:-1]) if each not in (0, width)), default=0
    )
    lines, above = [*head][: n_above + 1], [*head.values()][:n_above]
    if (table := _regular_lines(content, separator, lines[-1], width)) is None:
        return None
    all_lines = np.concatenate([np.array(lines[:-1], int), np.arange(len(table)) + lines[-1]])
    all_widths = np.full(len(all_lines), width)
    all_widths[:n_above] = widths[:n_above]
    if above:
        table = pa.concat_tables([text_table(above, width), table], promote_options="default")
        if table.num_columns > width:
            table = table_of([column.fill_null("") for column in table.columns])
    spaced = _spaced_columns(table)
    # Arrow cannot skip spaces before a quotation mark.
    if any(pc.any(pc.match_substring_regex(text, '^ +"')).as_py() for text in spaced.values()):
        return None
    for text in (text for text in spaced.values() if may_hold(text, _LINE_ENDS)):
        breaks = pc.count_substring_regex(text[n_above:-1], r"\r\n|\r|\n")
        all_lines[n_above + 1 :] += np.cumsum(breaks)
    return Grid(table, all_lines, all_widths, separator=separator), spaced


def _regular_lines(content: Content, separator: str, first: int, width: int) -> pa.Table | None:
    """The lines from ``first`` on, as text. None unless each has ``width`` fields, or is empty."""
    names = [str(j) for j in range(width)]
    # Each block costs some work for each column, so it should hold many rows.
    block_size = min(2**28, max(2**22, 2**12 * width))
    reading = pyarrow.csv.ReadOptions(
        column_names=names, skip_rows=first - 1, block_size=block_size
    )
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    # The first way is quicker, and fails if a cell that spans lines also spans blocks.
    for spanning in (False, True):
        parsing = pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=spanning, ignore_empty_lines=False
        )
        file = (
            pa.BufferReader(content)
            if isinstance(content, bytes)
            else pa.OSFile(os.fsencode(content))
        )
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(file, reading, parsing, types)
    return None


def _spaced_columns(table: pa.Table) -> dict[int, Text]:
    columns = table.columns
    bare = map_columns(is_bare, columns, len(table))
    return {j: column for j, column in enumerate(columns) if not bare[j]}

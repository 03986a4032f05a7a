"""CSV and its relatives: from bytes to a grid of text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from mixreg.errors import InputError
from mixreg.tables.cells import is_missing, is_number
from mixreg.tables.layout import HEAD_ROWS, Grid, table_from
from mixreg.tables.source import Format, Source

# A table has too few words to tell other code pages apart: with them, °C is read as Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATORS = "\t;|,"  # The comma is last, since it may be a decimal mark.
_HEAD_CHARACTERS = 2**22
_OPEN_QUOTE = "Line {} seems to have a quotation mark that never closes. Close it, or remove it."


def read_delimited(data: bytes, form: Format) -> Source:
    """Read a table from separated text."""
    encodings = [form.encoding] if form.encoding else _ENCODINGS
    readings = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1.0)
    decoded = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if decoded is None:
        raise InputError(
            f"It is not text in {form.encoding or 'Unicode or cp1252'}, nor another kind of table "
            "that mixreg reads. If it is text, name its --encoding."
        )
    text = str(decoded)
    separator = form.separator or _find_separator(text[:_HEAD_CHARACTERS])
    grid = _even_grid(text, separator) or _uneven_grid(text, separator)
    if '"' in text and len(grid.cells) <= text.count("\n" if "\n" in text else "\r", 0, -1):
        _refuse_stray_quotes(text, separator)
    source = table_from(grid, form)
    if not form.encoding and not decoded.encoding.startswith(("utf", "ascii")):
        example = "".join(re.findall(r"\w{0,9}[^\0-\x7f]\w{0,9}", text[:100_000])[:1])
        source.notes.append(
            f"The text is not UTF-8, and was read as {decoded.encoding}. If names look wrong"
            f"{f' ({example})' if example else ''}, give the --encoding, such as cp1250."
        )
    return source


def _find_separator(head: str) -> str:
    """The separator that splits the most lines into the same number of fields."""
    if declared := re.match(r'"?sep=(.)"?\s', head):
        return declared[1]
    lines = [line for line in head.splitlines()[:HEAD_ROWS] if line.strip()]
    if _is_one_column(lines):
        return ";"

    def even_lines(separator: str) -> int:
        widths = Counter(len(row) for _, row in islice(_rows(head, separator), HEAD_ROWS))
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {separator: even_lines(separator) for separator in _SEPARATORS}
    best = max(counts, key=lambda separator: counts[separator])
    if 2 * counts[best] < len(lines) and any(map(is_number, " ".join(lines[-2:]).split())):
        return " " if even_lines(" ") > len(lines) / 2 else best
    return best


def _is_one_column(lines: list[str]) -> bool:
    """Whether a heading stands above a number on each line, so that commas are decimal marks."""
    numbers = [line.strip() for line in lines if is_number(line) or is_missing(line)]
    heading = lines[: len(lines) - len(numbers)]
    if not heading or not numbers or any(" " in number for number in numbers):
        return False
    return not any(map(is_number, heading)) and not re.search("[,;\t]", heading[-1])


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    reader, line = _reader(text, separator), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{_OPEN_QUOTE.format(line)} ({error})") from None


def _refuse_stray_quotes(text: str, separator: str) -> None:
    """A cell may span lines only if it closes properly. Otherwise it has swallowed rows."""
    reader = _reader(text, separator, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > line:
                raise InputError(_OPEN_QUOTE.format(line)) from None


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(
        map(str.strip, lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
    )


def _uneven_grid(text: str, separator: str) -> Grid:
    numbered = dict(_rows(text, separator))
    return _grid(list(numbered.values()), list(numbered), separator)


def _grid(rows: list[list[str]], lines: list[int], separator: str) -> Grid:
    cells = pd.DataFrame(rows, index=lines, dtype="string[pyarrow]").fillna("")
    return Grid(cells, widths=pd.Series(map(len, rows), index=lines), separator=separator)


def _even_grid(text: str, separator: str) -> Grid | None:
    """The same grid many times faster, if all the lines past the first few are regular."""
    start = text[:_HEAD_CHARACTERS]
    head = list(islice(_rows(start, separator), HEAD_ROWS + 1))
    # pyarrow cannot skip spaces before a quotation mark.
    if len(head) <= HEAD_ROWS or separator == " " or f'{separator} "' in start:
        return None
    first_line, width = head[-1][0], max(len(row) for _, row in head[-10:-1])
    names = [str(j) for j in range(width)]
    with suppress(pa.ArrowInvalid):
        body = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=first_line - 1, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
        body.columns, body.index = range(width), np.arange(len(body)) + first_line
        top = _grid([row for _, row in head[:-1]], [line for line, _ in head[:-1]], separator)
        widths = pd.concat([top.widths, pd.Series(width, index=body.index)])
        return Grid(pd.concat([top.cells, body]).fillna(""), widths=widths, separator=separator)
    return None

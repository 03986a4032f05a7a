"""CSV and its relatives: the head of the file shows the separator, and Arrow splits the cells."""

import re
from collections import Counter
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit
from pyarrow import csv

from mixreg.arrays import Ints
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.tables.grid import Grid, map_columns, table_of
from mixreg.tables.header import HEAD_ROWS
from mixreg.tables.layout import table_from
from mixreg.tables.numerals import is_missing, is_number
from mixreg.tables.source import Format, Source

_SEPARATORS = "\t;|,"  # The comma is last, since it may be a decimal mark.
_HEAD = re.compile(rf"(?:.*\n){{,{HEAD_ROWS}}}")


def read_delimited(data: bytes, form: Format) -> Source:
    """Read a table from separated text."""
    text, notes = _decoded(data, form.encoding)
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text += "" if text.endswith("\n") else "\n"
    head = next(_HEAD.finditer(text))[0]
    separator = form.separator or _find_separator(head)
    width = Counter(_widths(head, separator)).most_common(1)[0][0]
    source = table_from(_grid(_tidied(text, separator), separator, width), form)
    source.notes += notes
    return source


def _decoded(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    # A table has too few words to tell other code pages apart: with them, °C is read as Korean.
    named = [encoding] if encoding else []
    found = UnicodeDammit(data, named, user_encodings=["utf-8", "cp1252"])
    text, used = found.unicode_markup or "", str(found.original_encoding)
    expected = used.startswith("utf") or used == (encoding or "cp1252").lower()
    if not expected or found.contains_replacement_characters or re.match(".*\0", text):
        raise InputError(
            f"It is not text in {encoding or 'Unicode or cp1252'}, nor another kind of table "
            "that mixreg reads. If it is text, name its --encoding."
        )
    if encoding or used.startswith("utf"):
        return text, []
    word = re.search(r"\w{0,9}[^\0-\x7f]\w{0,9}", text[:100_000])
    return text, [
        f"The text is not UTF-8, and was read as cp1252. If names look wrong"
        f"{f' ({word[0]})' if word else ''}, give the --encoding, such as cp1250."
    ]


def _find_separator(head: str) -> str:
    """The separator that splits the most lines into the same number of fields."""
    if declared := re.match(r'"?sep=(.)"?\s', head):
        return declared[1]
    lines = [line for line in head.split("\n") if line.strip()]
    if _is_one_column(lines):
        return ";"

    def even_lines(separator: str) -> int:
        return max(Counter(n for n in _widths(head, separator) if n > 1).values(), default=0)

    counts = {each: even_lines(each) if each in head else 0 for each in _SEPARATORS}
    best = max(counts, key=lambda separator: counts[separator])
    if counts[best] < len(lines) and any(map(is_number, " ".join(lines[-2:]).split())):
        spaced = even_lines(" ")
        lined_up_with_tabs = best == "\t" and "\t" in lines[0] and spaced == len(lines)
        if lined_up_with_tabs or 2 * counts[best] < len(lines) < 2 * spaced:
            return " "
    return best


def _is_one_column(lines: list[str]) -> bool:
    """Whether a heading stands above a number on each line, so that commas are decimal marks."""
    short = (line.strip() for line in lines if len(line) < 400)
    numbers = [line for line in short if is_number(line) or is_missing(line)]
    heading = lines[: len(lines) - len(numbers)]
    if not heading or not numbers or any(" " in number for number in numbers):
        return False
    return not any(map(is_number, heading)) and not re.search("[,;\t]", heading[-1])


def _tidied(text: str, separator: str) -> str:
    """Without the spaces that only line cells up, which Arrow would take for text or for gaps."""
    if separator == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")
    # Inside a quoted cell a quotation mark is doubled, so this one opens a cell.
    mark = re.escape(separator)
    opening = re.compile(rf'(?<=[{mark}\n]) +(?="(?!"[^{mark}\n]))')
    # One character is found many times faster than two.
    return opening.sub("", text) if all(each in text for each in ('"', " ", ' "')) else text


def _split(text: str, separator: str, width: int) -> tuple[pa.Table, list[Any]]:
    """The rows that have ``width`` fields or none, and a record of each other row."""
    names, others = [str(j) for j in range(width)], []

    def set_aside(row: Any) -> str:
        others.append(row)
        return "skip"

    data = text.encode()
    block = min(len(data) + 1, 2**30)
    # Arrow numbers the rows only on one thread.
    reading = csv.ReadOptions(use_threads=False, block_size=block, column_names=names)
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    parsing.delimiter, parsing.invalid_row_handler = separator, set_aside
    types = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    return csv.read_csv(pa.py_buffer(data), reading, parsing, types), others


def _widths(head: str, separator: str) -> list[int]:
    single, others = _split(_tidied(head, separator), separator, 1)
    return [1] * len(single) + [row.actual_columns for row in others]


def _grid(text: str, separator: str, width: int) -> Grid:
    """Every row, in order, filled out to the width of the longest."""
    table, others = _split(text, separator, width)
    widths = np.full(len(table) + len(others), width)
    if others:
        others.sort(key=attrgetter("actual_columns"))
        places = np.array([row.number - 1 for row in others])
        widths[places] = [row.actual_columns for row in others]
        require_memory(8 * len(widths) * widths.max(), "Its longest line", "Remove that line.")
        parts = [
            _split("".join(f"{row.text}\n" for row in rows), separator, n_fields)[0]
            for n_fields, rows in groupby(others, attrgetter("actual_columns"))
        ]
        order = np.concatenate([np.flatnonzero(widths == width), places]).argsort(kind="stable")
        table = pa.concat_tables([table, *parts], promote_options="default").take(order)
        table = table_of([column.fill_null("") for column in table.columns])
    lines = _first_lines(table, text, separator)
    if not text.isascii() or '"' in text or any(each in text for each in {" ", "\t"} - {separator}):
        table = table_of(map_columns(pc.utf8_trim_whitespace, table.columns, len(table)))
    return Grid(table, lines, widths, separator=separator)


def _first_lines(table: pa.Table, text: str, separator: str) -> Ints:
    """The line on which each row starts. A cell may span lines only if it closes properly."""
    if '"' not in text:
        return np.arange(1, len(table) + 1)
    spans = np.ones(len(table), np.int64)
    if text.count("\n") > len(table):
        spans += sum(np.asarray(pc.count_substring(column, "\n")) for column in table.columns)
    starts = np.cumsum(spans) - spans
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"]|"")*+" *|[^"{mark}\n][^{mark}\n]*+|)'
    whole_row = re.compile(rf"{cell}(?:{mark}{cell})*")
    lines = text.split("\n") if spans.max() > 1 else []
    for start, span in zip(starts[spans > 1], spans[spans > 1], strict=True):
        if not whole_row.fullmatch("\n".join(lines[start : start + span])):
            raise InputError(f"Line {start + 1} has a quotation mark that never closes. Close it.")
    return starts + 1

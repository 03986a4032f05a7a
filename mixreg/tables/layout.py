"""Finds the table in a grid of cells: its header, and the titles, units and totals around it."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_string_dtype

from mixreg.arrays import Bools, Ints
from mixreg.errors import InputError
from mixreg.tables.cells import is_missing, is_number, map_columns, typed_columns
from mixreg.tables.source import Format, Source

HEAD_ROWS = 100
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
_REMARK = re.compile("# |```|sep=")
_FOOTNOTE = re.compile(r"[#*`]|(sources?|notes?|quelle)\b", re.I)


@dataclass
class Grid:
    """Every cell of a file as text. The index is the line number."""

    cells: pd.DataFrame
    stored: pd.DataFrame | None = None
    """In a workbook, the cells that are stored as numbers."""
    widths: pd.Series | None = None
    """In a text file, the number of fields on each line."""
    separator: str = ""


def table_from(grid: Grid, form: Format) -> Source:
    """The typed table. Each line that is left out, unless it is empty, gets a note."""
    cells = pd.DataFrame(map_columns(_stripped, grid.cells), copy=False)
    cells = cells.loc[_has_text(cells)]
    if cells.empty:
        raise InputError("It is empty.")
    header, first = _find_header(cells.iloc[:HEAD_ROWS], form.header)
    if first is None:
        raise InputError("It has column names, but no rows of data.")
    body = _without_footnotes(cells.loc[first:])
    names = [""] * cells.shape[1] if header is None else [*map(str, cells.loc[header].values)]
    if grid.widths is not None:
        names = _names_for_fields(names, header, body, grid.widths, grid.separator)
    in_use = [j for j, name in enumerate(names) if name or (body[j] != "").any()]
    body = body.iloc[: len(body) - _n_summary_rows(body[in_use])]
    frame = _typed(body[in_use], [names[j] for j in in_use], replace(grid, cells=body), form)
    if _ends_with_sums(frame):
        body, frame = body.iloc[:-1], frame.iloc[:-1]

    notes = [] if header else ["There is no line of column names, so they are V1, V2, and so on."]
    if len(totals := _inner_totals(frame)):
        frame = frame.drop(index=totals.tolist()).reset_index(drop=True)
    around = pd.concat([cells.loc[: first - 1], body.iloc[totals], cells.loc[body.index[-1] + 1 :]])
    if len(skipped := around.drop(index=[header] if header else [])):
        quoted = [f"{line} ({_shortened(row)})" for line, row in skipped.iloc[:6].iterrows()]
        more = f" and {len(skipped) - 6} more" if len(skipped) > 6 else ""
        notes.append(f"Not data, so skipped: line {', line '.join(quoted)}{more}.")
    if n_empty := len(grid.cells.loc[first : body.index[-1]]) - len(body):
        notes.append(f"Empty lines inside the table were skipped: {n_empty}.")
    if header and not names[in_use[0]] and len(in_use) > 1:
        frame = _with_row_names(frame)
    return Source(frame, notes=notes)


def _stripped(column: pd.Series) -> pd.Series:
    """Most columns hold only visible ASCII, which a look at their bytes shows without a copy."""
    texts = (chunk.buffers()[2] for chunk in pa.table([column], [""])[0].chunks)
    # As signed bytes, all that is not ASCII is below the space.
    plain = all(np.frombuffer(text, np.int8).min() > ord(" ") for text in texts if text)
    return column if plain else column.str.strip()


def _has_text(cells: pd.DataFrame) -> Bools:
    """For each row, whether any cell is filled. The first column usually settles it."""
    found = np.zeros(len(cells), bool)
    for _, column in cells.items():
        found |= (column != "").to_numpy(bool)
        if found.all():
            break
    return found


def _find_header(head: pd.DataFrame, given: int | None) -> tuple[int | None, int | None]:
    """The lines of the column names and of the first row of data."""
    lines = head.index.tolist()
    if given is not None:
        if given and given not in lines:
            raise InputError(f"Line {given} is empty or too far down to hold the column names.")
        return given or None, next((line for line in lines if line > given), None)
    text = head.to_numpy(object)
    filled = text != ""
    top = _first_wide_row(text, lines)
    numbers, gaps = (np.vectorize(test, otypes=[bool])(text) for test in (is_number, is_missing))
    words = ~numbers & ~gaps
    lower = (top + 1 + len(lines)) // 2 if len(lines) - top > 4 else len(lines) - 1
    numeric = numbers[lower:].sum(axis=0) > words[lower:].sum(axis=0)

    wordless = numeric | ~words[top + 1 :].any(axis=0)
    like_data = numeric.any() and not words[top].any(where=wordless)
    if like_data and not _numbers_are_names(text[top:], numbers[top:], numeric):
        # R's write.table has no name for the column of row names.
        one_short = top > 0 and words[top - 1].sum() == filled[top].sum() - 1 > 1
        return lines[top - 1] if one_short else None, lines[top]
    # Group names above the header and units below it are words where the data have numbers.
    end = top + 1
    while end < min(len(lines) - 1, top + 3) and _is_heading(text[end], words[end], numeric):
        end += 1
    if not numeric.any() and end < len(lines) - 1 and filled[top].sum() < filled[end].sum() - 1:
        end += 1
    header = max(range(top, end), key=lambda row: len({*text[row], ""}) + (not filled[row, 0]) / 2)
    return lines[header], lines[end] if end < len(lines) else None


def _first_wide_row(text: np.ndarray, lines: list[int]) -> int:
    """Where the table starts. Titles and export details are narrower, or a blank line follows."""
    filled = text != ""
    counts = filled.sum(axis=1)
    width = int(np.quantile(counts[len(counts) // 3 :], 0.75, method="lower"))
    first_column = filled[-1].argmax()
    wide = (counts > min(width - 1, max(2, width // 2))) | (
        (counts == width - 1) & ~filled[:, first_column]
    )
    remarks = np.array([bool(_REMARK.match("".join(row))) for row in text]) & (counts == 1)
    top = int((wide & ~remarks).argmax())
    for row in range(top + 1, min(top + 8, len(lines) - 2)) if width <= 2 else ():
        if lines[row] > lines[row - 1] + 1 and not any(map(is_number, text[row])):
            return row
    return top


def _is_heading(cells: np.ndarray, words: Bools, numeric: Bools) -> bool:
    """Whether a row has words, and no numbers, in the columns of numbers."""
    found = cells[numeric & words]
    if any(map(is_number, cells[numeric])) or any(cell[0].isdigit() for cell in found):
        return False
    if len(cells) > 1 and set(cells) <= {"", "-"}:
        return True  # The units of quantities that have none.
    # One word alone may be a mistyped cell, which must not cost its row.
    return len(found) > 1 or any(cell[0] in "([" for cell in found)


def _numbers_are_names(text: np.ndarray, numbers: Bools, numeric: Bools) -> bool:
    """Whether a first row of numbers, such as years or wavelengths, names the columns."""
    if text[0, 0] == "" and (text[1:, 0] != "").all() and len(set(text[:, 0])) == len(text):
        return True
    table = pd.DataFrame(np.where(numbers, text, "")[:, numeric & numbers[0]])
    values = table.apply(lambda cells: pd.to_numeric(cells.str.replace(",", "."), errors="coerce"))
    first, rest = values.iloc[0], values.iloc[1:]
    steps = np.diff(first)
    if len(steps) < 1 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if len(steps) == 1 and steps[0] != 1:
        return False
    outside = (first < rest.min()) | (first > rest.max())
    rounder = (first % 1 == 0) & ((rest % 1 > 0).mean() > 0.5)
    evenly = bool(np.ptp(steps) <= 0.1 * np.abs(steps).max())
    if evenly and (outside | rounder).mean() > 0.5:
        return True
    if len(steps) > 1 and (evenly or outside.all() or not numeric.all()):
        raise InputError(
            f"Its first row ({_shortened(pd.Series(text[0]))}) may be column names or data. "
            "Give --header with its line number, or --header 0 if it is data."
        )
    return False


def _without_footnotes(body: pd.DataFrame) -> pd.DataFrame:
    """Drop last lines that are one cell of text, and are set apart or start as a note does."""
    tail = body.iloc[-20:]
    counts = (tail != "").sum(axis=1)
    end = len(body)
    for row in range(len(tail) - 1, 0, -1):
        text = "".join(tail.iloc[row])
        if counts.iloc[row] > 2 or is_number(text) or is_missing(text):
            break
        apart = counts.iloc[row] == 1 < counts.max() and tail.index[row] > tail.index[row - 1] + 1
        if apart or (_FOOTNOTE.match(text) and counts.iloc[row] < max(2, counts.max())):
            end = len(body) - len(tail) + row
    return body.iloc[:end]


def _names_for_fields(
    names: list[str], header: int | None, body: pd.DataFrame, widths: pd.Series, separator: str
) -> list[str]:
    """Check that every line has a field for each name, so that no value is in the wrong column."""
    found = widths.iloc[widths.index.searchsorted(body.index)]
    width = int(widths[header] if header else found.mode()[0])
    beyond = _has_text(body.iloc[:, width:])
    # R's write.table gives the row names no heading. Unquoted decimal commas look much the same.
    if (
        (found == width + 1).all()
        and beyond.any()
        and body[0].is_unique
        and (separator != "," or not body[width].str.fullmatch(r"\d+").all())
    ):
        return ["", *names[:-1]]
    needed = max(j + 1 for j in range(width) if names[j] or header is None)
    if (wrong := beyond | (found.to_numpy() < needed)).any():
        line = int(body.index[wrong][0])
        raise InputError(
            f"Line {line} ({_shortened(body[wrong].iloc[0])}) has {found[line]} fields, where the "
            f"table has {width}. Add what is missing, or put quotation marks around any value "
            f"that holds {separator!r}."
        )
    return names


def _n_summary_rows(body: pd.DataFrame) -> int:
    """How many of the last rows are a total or a mean, or the statistics that come with one."""
    is_total = []
    for _, row in body.iloc[2:].iloc[:-13:-1].iterrows():
        j, label = next((j, cell) for j, cell in row.items() if cell)
        total = bool(_TOTAL.fullmatch(label))
        if not (total or _STATISTIC.fullmatch(label.rstrip(":"))) or (body[j] == label).sum() > 1:
            break
        is_total.append(total)
    if not any(is_total):
        return 0
    # Just one such label above the total may be a name: Max, or SD for South Dakota.
    return len(is_total) - (is_total[::-1].index(True) == 1)


def _inner_totals(frame: pd.DataFrame) -> Ints:
    """The positions of rows that are called totals, if they do add up the other rows."""
    for _, labels in frame.iloc[:, :2].items():
        if not is_string_dtype(labels):
            continue
        called = labels.str.contains(_SUBTOTAL, na=False).to_numpy(bool)
        if 0 < called.sum() <= len(frame) / 3:
            numbers = frame.select_dtypes("number")
            ratios = (numbers[called].sum() / numbers[~called].sum()).to_numpy(float)
            # Subtotals with a grand total count each row twice.
            if np.isclose(ratios[:, None], [1, 2], rtol=1e-6).any():
                return np.flatnonzero(called)
    return np.empty(0, np.int64)


def _ends_with_sums(frame: pd.DataFrame) -> bool:
    numbers = frame.select_dtypes("number")
    last = numbers.iloc[-1].dropna()
    if len(frame) < 5 or len(last) < 2:
        return False
    rest = numbers[last.index].iloc[:-1]
    adds_up = np.isclose(rest.sum(), last, rtol=1e-6) & (last != 0)
    return bool(adds_up.all() and (last.abs() > rest.abs().max()).any())


def _typed(body: pd.DataFrame, names: list[str], grid: Grid, form: Format) -> pd.DataFrame:
    names = [
        " ".join(unicodedata.normalize("NFC", name).split()) or f"V{j + 1}"
        for j, name in enumerate(names)
    ]
    if repeated := [
        name for name, again in zip(names, pd.Index(names).duplicated(), strict=True) if again
    ]:
        raise InputError(
            f"Two columns are named {repeated[0]!r}. Rename one of them, or give --header 0 if "
            "the first line is data."
        )
    stored = None
    if grid.stored is not None:
        stored = grid.stored.loc[body.index, body.columns].set_axis(names, axis=1)
    return typed_columns(body.set_axis(names, axis=1), stored, form.decimal, grid.separator)


def _with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A first column with no heading names the rows, as in files from R and pandas."""
    return frame.set_index(frame.columns[0]).rename_axis(None)


def _shortened(row: pd.Series) -> str:
    text = " ".join(" ".join(row).split())
    return repr(text if len(text) <= 40 else text[:39] + "…")

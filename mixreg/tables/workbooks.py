"""Excel and OpenDocument workbooks."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from mixreg.tables.grid import Grid, table_of
from mixreg.tables.header import HEAD_ROWS
from mixreg.tables.layout import table_from
from mixreg.tables.numerals import is_number
from mixreg.tables.source import Format, Source, as_text, chosen_part


def read_workbook(data: bytes, form: Format) -> Source:
    """Read the sheet that is named, or else the first one that is not a page of notes."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if form.sheet is not None:
        names = [chosen_part(book.sheet_names, form.sheet, "sheet")]
    else:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = {name: book.get_sheet_by_name(name) for name in names}
    filled = {name: _n_cells(sheet.to_python(nrows=HEAD_ROWS)) for name, sheet in sheets.items()}
    # A page of notes holds a small share of what the fullest sheet does.
    name = next(name for name in names if 4 * filled[name] >= max(filled.values()))
    source = table_from(_grid(sheets[name].to_python(skip_empty_area=False)), form)
    if others := [repr(other) for other in names if other != name and filled[other]]:
        source.notes.append(f"Read the sheet {name!r}. For {', '.join(others)}, use --sheet.")
    return source


def _n_cells(rows: list[list[Any]]) -> int:
    """Numbers count for more than words."""
    return sum(10 if is_number(str(cell)) else cell != "" for row in rows for cell in row)


def _grid(rows: list[list[Any]]) -> Grid:
    text = [pa.array([as_text(cell).strip() for cell in each]) for each in zip(*rows, strict=True)]
    numbers = [[cell if type(cell) in (int, float) else np.nan for cell in row] for row in rows]
    return Grid(table_of(text), np.arange(len(rows)) + 1, stored=np.array(numbers, np.float64))

"""Finds a table's bytes and the reader for them."""

import gzip
import sys
import warnings
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from mixreg import datasets
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.notices import notice
from mixreg.references import resolve
from mixreg.tables.gaps import with_gaps
from mixreg.tables.source import Format, Source, mistyped_cell

Origin: TypeAlias = str | PathLike[str] | IO[Any]

_TEXT = "mixreg.tables.delimited:read_delimited"
_WORKBOOK = "mixreg.tables.workbooks:read_workbook"
_R = "mixreg.tables.r_files:read_r"
_LABELLED = "mixreg.tables.typed_files:read_labelled"
_PARQUET = "mixreg.tables.typed_files:read_parquet"
# The content comes first: standard input has no suffix, and many an .xls file holds text.
_BY_FIRST_BYTES = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): _WORKBOOK,
    (b"$FL2", b"$FL3", b"<stata_dta>"): _LABELLED,
    (b"PAR1\x15",): _PARQUET,
    (b"X\n\0\0", b"RDX2\n", b"RDX3\n", b"\xfd7zXZ"): _R,
}
_BY_SUFFIX = {".dta": _LABELLED, ".parquet": _PARQUET, ".rds": _R, ".rdata": _R, ".rda": _R}
_MEMORY_PER_BYTE = 8
_TOO_LARGE = "Reading this file", "Use a part of it."


def read_table(
    source: Origin,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[str | float] | str | float | None = None,
    skip: Iterable[int] | int | None = None,
    value_labels: bool = True,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, SPSS, Stata, R or Parquet. What was skipped is said on standard error.

    Parameters
    ----------
    source : str, path or file
        A path, an open file, "-" for standard input, or the name of a bundled data set.
    sheet : str or int, optional
        The sheet of a workbook or the object in an .RData file, by name or number from 1.
    header : int, optional
        The line that holds the column names, from 1, or 0 if there is none.
    separator, decimal, encoding : str, optional
        How a text file is written. Each is found if not given.
    missing : list of str or float, optional
        The codes for gaps, in place of the usual ones. With ``[]``, only empty cells are gaps.
    skip : list of int, optional
        Lines that are not data, from 1. With ``[]``, every line below the header is data.
    value_labels : bool
        Whether SPSS, Stata and haven columns with a label for each value are categories.
    """
    found = read_source(source, Format(sheet, header, separator, decimal, encoding, missing, skip))
    table = found.frame
    for name in found.value_labels if value_labels else ():
        if found.is_fully_labelled(name):
            table[name] = found.categories(name)
    mixed = [name for name, kind in table.dtypes.items() if kind.type is np.object_]
    for note in [*found.notes, *filter(None, (mistyped_cell(table[name]) for name in mixed))]:
        notice(note)
    return table


def read_source(origin: Origin | Source, form: Format) -> Source:
    """`read_table`'s table, with the notes and value labels kept beside it."""
    if isinstance(origin, Source):
        return with_gaps(origin, form)
    if not isinstance(origin, str | PathLike):
        name = str(getattr(origin, "name", "the stream"))
        return _read(name, getattr(origin, "buffer", origin).read, form)
    if origin == "-":
        return _read("standard input", sys.stdin.buffer.read, form)
    path = Path(origin).expanduser()
    if not path.is_file() and datasets.is_bundled(str(origin)):
        bundled = Source(datasets.load(str(origin)), datasets.describe(str(origin)).name)
        return with_gaps(bundled, form)
    if not path.exists():
        known = f"no bundled data set of that name ({', '.join(datasets.names())})"
        raise InputError(f"There is no file {str(origin)!r}, and {known}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file.")
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, *_TOO_LARGE)
    return _read(path.name, path.read_bytes, form)


def _read(name: str, fetch: Callable[[], bytes | str], form: Format) -> Source:
    try:
        data = fetch()
        data = data.encode() if isinstance(data, str) else data
        if data.startswith(b"\x1f\x8b"):
            require_memory(_MEMORY_PER_BYTE * int.from_bytes(data[-4:], "little"), *_TOO_LARGE)
            data = gzip.decompress(data)
        if not data:
            raise InputError("It is empty.")
        by_content = (reader for marks, reader in _BY_FIRST_BYTES.items() if data.startswith(marks))
        reader = next(by_content, _BY_SUFFIX.get(Path(name).suffix.lower(), _TEXT))
        if form.skip and reader not in (_TEXT, _WORKBOOK):
            raise InputError("--skip is for the lines of text files and sheets.")
        with warnings.catch_warnings(action="ignore"):
            source: Source = resolve(reader)(data, form)
        if source.frame.empty:
            raise InputError("It has no rows of data.")
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"Cannot read {name}: {str(error) or type(error).__name__}") from error
    source.name = name
    return with_gaps(source, form)

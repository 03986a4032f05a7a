"""CSV files that are safe to open in a spreadsheet: clusters.csv, and the tables."""

import codecs
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from mixreg.arrays import Bools, Floats, Ints

# A spreadsheet would run text that starts so as a formula. A plain signed number is harmless.
_FORMULA = r"^(\s*(?:[=@]|[-+].*[^0-9.])|[\t\r])"


Columns = Iterable[tuple[Any, pd.Series]]


def probability_columns(fit: Any, shares: Any, empty: Bools) -> dict[str, Floats]:
    """The uncertainty and each class's probability, except in rows that are ``empty`` of data."""
    shares = np.where(empty[:, None], np.nan, shares) if empty.any() else np.asarray(shares)
    numbers = list(range(1, shares.shape[1] + 1))
    if vars(fit).get("noise_weight_") is not None:  # Noise comes last, and is cluster 0.
        numbers[-1] = 0
    columns = {f"probability_{n}": share for n, share in zip(numbers, shares.T, strict=True)}
    return {"uncertainty": 1 - shares.max(axis=1), **columns}


def beside_clusters(rows: pd.DataFrame, fit: Any, shares: Any) -> pd.DataFrame:
    """``rows`` with those of `probability_columns` that it lacks."""
    columns = probability_columns(fit, shares, rows["cluster"].isna().to_numpy())
    return rows.assign(**{name: each for name, each in columns.items() if name not in rows})


def row_columns(
    names: pd.DataFrame, used: Ints, labels: pd.Series | None, results: pd.DataFrame, first: int = 1
) -> Columns:
    """Every row's number from ``first`` and its ``names``, and the ``used`` rows' ``results``."""
    everyone = pd.RangeIndex(len(names))
    own: dict[object, pd.Series] = {"row": pd.Series(np.arange(len(names)) + first)}
    found = results.set_axis(used).reindex(everyone) if len(used) < len(names) else results
    given: dict[object, pd.Series] = dict(names.items())
    if labels is not None:
        given[labels.name] = labels.convert_dtypes().set_axis(used).reindex(everyone)
    # The user's column of the same name gives way, so that "cluster" is always ours.
    columns: dict[object, pd.Series] = {
        **({} if "row" in given else own),
        **{f"{name} (input)" if name in found else name: each for name, each in given.items()},
    }
    columns.update(found.items())
    return columns.items()


def write_table(path: Path, table: pd.DataFrame) -> None:
    """A summary's table, with its rows' labels as the first columns."""
    levels = (table.index.get_level_values(level) for level in range(table.index.nlevels))
    write_parts(path, [[*((each.name, pd.Series(each)) for each in levels), *table.items()]])


def write_csv(path: Path, columns: dict[object, pd.Series]) -> None:
    """Write columns in UTF-8, with an apostrophe before any text that looks like a formula."""
    write_parts(path, [columns.items()])


def write_parts(path: Path, parts: Iterable[Columns]) -> None:
    """`write_csv`, for rows that come in parts with the same columns."""
    is_ascii = True
    with path.open("wb") as file:
        for names, columns in (zip(*part, strict=True) for part in parts):
            headings = _as_text(pa.array([heading(name) for name in names]))
            arrays = [_cells(column) for column in columns]
            for text in [headings, *(array for array in arrays if array.type == headings.type)]:
                is_ascii &= pa.compute.all(pa.compute.string_is_ascii(text)).as_py() is not False
            options = pyarrow.csv.WriteOptions(include_header=not file.tell())
            pyarrow.csv.write_csv(pa.table(arrays, names=headings.to_pylist()), file, options)
    if not is_ascii:  # Without the mark, Excel takes UTF-8 for the local code page.
        unmarked = path.replace(path.with_name(f"{path.name}.part"))
        with unmarked.open("rb") as source, path.open("wb") as file:
            file.write(codecs.BOM_UTF8)
            shutil.copyfileobj(source, file)
        unmarked.unlink()


def heading(label: Any) -> str:
    """A label of a row or column as text."""
    if isinstance(label, tuple):
        return ", ".join(map(heading, label))
    return "" if label is None else str(label)


def _cells(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _cells(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "iufb":
        return pa.array(column, from_pandas=True)
    return _as_text(pa.array(column.astype("string"), from_pandas=True))


def _as_text(text: pa.Array) -> pa.Array:
    text = text.cast(pa.large_string())
    if not pa.compute.any(pa.compute.match_substring_regex(text, _FORMULA)).as_py():
        return text  # Looking is several times quicker than replacing.
    return pa.compute.replace_substring_regex(text, _FORMULA, r"'\1")

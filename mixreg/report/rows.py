"""clusters.csv: one line for each row of the input, safe to open in a spreadsheet."""

import codecs
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from mixreg.arrays import Ints

# A spreadsheet would run text that starts so as a formula. A plain signed number is harmless.
_FORMULA = r"^(\s*(?:[=@]|[-+].*[^0-9.])|[\t\r])"


def write_rows(
    path: Path, names: pd.DataFrame, used: Ints, labels: pd.Series | None, results: pd.DataFrame
) -> None:
    """Write every row's number and ``names``, and the ``results`` of the ``used`` rows."""
    everyone = pd.RangeIndex(len(names))
    own: dict[object, pd.Series] = {"row": pd.Series(np.arange(1, len(names) + 1))}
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
    write_csv(path, columns)


def write_csv(path: Path, columns: dict[object, pd.Series]) -> None:
    """Write columns in UTF-8, with an apostrophe before any text that looks like a formula."""
    headings = _as_text(pa.array([str(name) for name in columns]))
    arrays = [_cells(column) for column in columns.values()]
    texts = [headings, *(array for array in arrays if array.type == headings.type)]
    with path.open("wb") as file:
        # Without the mark, Excel takes UTF-8 for the local code page.
        if any(pa.compute.all(pa.compute.string_is_ascii(text)).as_py() is False for text in texts):
            file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.table(arrays, names=headings.to_pylist()), file)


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

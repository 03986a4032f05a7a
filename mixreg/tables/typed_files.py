"""Files that know their columns' types: SPSS, Stata, R and Parquet."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixreg.errors import InputError
from mixreg.inputs import as_frame
from mixreg.tables.source import Format, Source, chosen_part


def read_spss(data: bytes, form: Format) -> Source:
    """Values that the file declares missing become gaps."""
    import pyreadstat

    return _labelled(pyreadstat.read_sav, data, form)


def read_stata(data: bytes, form: Format) -> Source:
    """Every kind of missing value, . and .a to .z, becomes a gap."""
    import pyreadstat

    return _labelled(pyreadstat.read_dta, data, form)


def read_parquet(data: bytes, form: Format) -> Source:
    """A stored index names the rows."""
    return Source(_plain(pd.read_parquet(io.BytesIO(data))))


def read_r(data: bytes, form: Format) -> Source:
    """A data frame, matrix or vector from .rds or .RData. No R code is run."""
    import rdata

    # Without these, dates would arrive as plain numbers, and be clustered.
    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds * 1.0, np.nan), unit="s"),
        "haven_labelled_spss": _without_missing_codes,
        "dist": _square_distances,
    }
    parsed = rdata.parser.parse_data(data)
    found = rdata.conversion.convert(
        parsed, constructor_dict=constructors, default_encoding=form.encoding or "utf_8"
    )
    objects = found if isinstance(found, Mapping) else {"": found}
    tables = {str(name): each for name, each in objects.items() if getattr(each, "ndim", 0) == 2}
    tables = tables or {str(name): each for name, each in objects.items() if hasattr(each, "ndim")}
    if not tables:
        raise InputError("It holds no data frame or matrix.")
    if form.sheet is None and len(tables) > 1:
        raise InputError(f"It holds several tables: {', '.join(tables)}. Choose one with --sheet.")
    table = tables[chosen_part(list(tables), form.sheet or "1", "table")]
    if hasattr(table, "to_pandas"):
        table = pd.DataFrame(table.to_pandas()).rename_axis(index=None, columns=None)
    elif not isinstance(table, pd.DataFrame):
        table = as_frame(table.reshape(len(table), -1))
    if table.index.equals(pd.RangeIndex(1, len(table) + 1)):
        table = table.reset_index(drop=True)
    return Source(_plain(table))


def _without_missing_codes(values: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that R's haven read from SPSS, with the codes that it declares missing."""
    column = pd.Series(values)
    missing = column.isin(attributes.get("na_values", ()))
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    return column.mask(missing).to_numpy()


def _square_distances(triangle: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    from scipy.spatial.distance import squareform

    square = squareform(np.asarray(triangle, np.float64))
    names = attributes.get("Labels")
    return as_frame(square) if names is None else pd.DataFrame(square, names, names)


def _labelled(read: Callable[..., Any], data: bytes, form: Format) -> Source:
    frame, about = read(io.BytesIO(data), encoding=form.encoding)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].mask(frame[name] == "").infer_objects()
    labels = {name: each for name, each in about.variable_value_labels.items() if each}
    return Source(frame, value_labels=labels, measures=about.variable_measure)


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Text names, and NumPy's numbers in place of nullable and decimal ones."""
    frame = as_frame(frame.set_axis([str(name) for name in frame.columns], axis=1))
    for name, column in frame.items():
        nullable = isinstance(column.dtype, pd.api.extensions.ExtensionDtype)
        if nullable and column.dtype.kind in "iuf":
            whole = column.dtype.kind != "f" and not column.hasnans
            frame[name] = column.astype(np.int64 if whole else np.float64)
        elif pd.api.types.infer_dtype(column) == "decimal":
            frame[name] = column.astype(np.float64)
    return frame

"""Files that know their columns' types: SPSS, Stata and Parquet."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mixreg.inputs import as_frame
from mixreg.tables.source import Format, Source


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
    return Source(plain_frame(pd.read_parquet(io.BytesIO(data))))


def _labelled(read: Callable[..., Any], data: bytes, form: Format) -> Source:
    frame, about = read(io.BytesIO(data), encoding=form.encoding)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].mask(frame[name] == "").infer_objects()
    labels = {name: each for name, each in about.variable_value_labels.items() if each}
    return Source(frame, value_labels=labels, measures=about.variable_measure)


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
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

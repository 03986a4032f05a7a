"""Files that know their columns' types: SPSS, Stata and Parquet."""

import io
import re

import numpy as np
import pandas as pd
import pyreadstat

from mixreg.data.inputs import as_frame
from mixreg.tables.source import Format, Source

_STATA_STEPS = {"c": "ms", "d": "D", "w": "D", "m": "M", "q": "3M", "h": "6M", "y": "Y"}


def read_labelled(data: bytes, form: Format) -> Source:
    """SPSS or Stata. Values that the file declares missing, such as .a to .z, become gaps."""
    read = pyreadstat.read_sav if data.startswith(b"$FL") else pyreadstat.read_dta
    frame, about = read(io.BytesIO(data), encoding=form.encoding)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].mask(frame[name] == "").infer_objects()
    for name in frame.select_dtypes("number"):
        frame[name] = _dated(frame[name], about.original_variable_types.get(name) or "")
    labels = {name: each for name, each in about.variable_value_labels.items() if each}
    return Source(frame, value_labels=labels, measures=about.variable_measure)


def read_parquet(data: bytes, form: Format) -> Source:
    """A stored index names the rows."""
    return Source(plain_frame(pd.read_parquet(io.BytesIO(data))))


def _dated(column: pd.Series, shown_as: str) -> pd.Series:
    """Dates in place of numbers, for those formats of a date that pyreadstat leaves as a count."""
    if re.match("[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS", shown_as):
        origin, steps = np.datetime64("1582-10-14"), column.to_numpy().astype("m8[s]")
    elif re.match("[DM]?TIME", shown_as):
        return pd.to_timedelta(column, unit="s")
    elif found := re.match("%-?(?:d|t([cdwmqhyb]))", shown_as.lower()):
        unit, counts, origin = found[1] or "d", column.to_numpy(np.float64), np.datetime64("1960")
        if unit == "b":  # Business days, in a calendar that the file does not hold.
            return pd.to_timedelta(column, unit="D")
        if unit == "w":  # Each year has 52 weeks.
            origin, counts = origin + (counts // 52).astype("m8[Y]"), counts % 52 * 7
        steps = (counts - 1960 if unit == "y" else counts).astype(f"m8[{_STATA_STEPS[unit]}]")
    else:
        return column
    return pd.Series((origin + steps).astype("M8[ms]"), column.index)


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

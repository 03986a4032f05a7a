"""R's .rds and .RData files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import DEFAULT_CLASS_MAP, convert
from rdata.parser import DEFAULT_ALTREP_MAP, RObjectType, parse_data
from scipy.spatial.distance import squareform

from mixreg.data.inputs import as_frame
from mixreg.errors import InputError
from mixreg.tables.header import column_names
from mixreg.tables.source import Format, Source, chosen_part
from mixreg.tables.typed_files import plain_frame

_VECTORS = {RObjectType[name] for name in ("LGL", "INT", "REAL", "CPLX", "STR", "VEC")}


def read_r(data: bytes, form: Format) -> Source:
    """A data frame, matrix or vector from .rds or .RData. No R code is run."""
    # Without these, dates would arrive as plain numbers, and be clustered.
    constructors = {
        **DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds * 1.0, np.nan), unit="s"),
        **dict.fromkeys(("haven_labelled", "haven_labelled_spss"), _haven_column),
        **dict.fromkeys(("factor", "ordered"), _factor),
        "data.frame": _r_frame,
        "dist": _square_distances,
        "integer64": _integer64,
        "ts": _time_series,
    }
    expanders = {**DEFAULT_ALTREP_MAP, b"deferred_string": _numbers_as_text}
    parsed = parse_data(data, altrep_constructor_dict=expanders)
    _simplify(parsed.object)
    encoding = form.encoding or "utf_8"
    found = convert(parsed, constructor_dict=constructors, default_encoding=encoding)
    objects = found if isinstance(found, Mapping) else {"": found}
    tables = {str(name): each for name, each in objects.items() if getattr(each, "ndim", 0) == 2}
    tables = tables or {str(name): each for name, each in objects.items() if hasattr(each, "ndim")}
    if not tables:
        raise InputError("It holds no data frame or matrix.")
    if form.sheet is None and len(tables) > 1:
        raise InputError(f"It holds several tables: {', '.join(tables)}. Choose one with --sheet.")
    table = _as_table(tables[chosen_part(list(tables), form.sheet or "1", "table")])
    if table.index.equals(pd.RangeIndex(1, len(table) + 1)):
        table = table.reset_index(drop=True)
    floats = table.dtypes == np.float64  # R's NA is a kind of NaN on which arithmetic warns.
    if table.loc[:, floats].isna().any(axis=None):
        table.loc[:, floats] = table.loc[:, floats].where(pd.notna, np.nan)
    return Source(value_labels=table.attrs.pop("labels", {}), frame=plain_frame(table))


def _as_table(found: Any) -> pd.DataFrame:
    if hasattr(found, "to_pandas"):
        return pd.DataFrame(found.to_pandas()).rename_axis(index=None, columns=None)
    if isinstance(found, np.ndarray):
        return as_frame(found.reshape(len(found), -1))
    if isinstance(found, pd.DataFrame):
        return found
    return _r_frame({"V1": found}, {"names": ["V1"], "row.names": np.arange(len(found))})


def _haven_column(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
    """A column that R's haven read from SPSS or Stata, with its declared codes as gaps."""
    column = pd.Series(values)
    low, high = attributes.get("na_range", (None, None))
    missing = column.isin([*attributes.get("na_values", ()), ""])
    column = column.mask(missing if low is None else missing | column.between(low, high))
    codes, words = attributes.get("labels", ((), ()))
    pairs = zip(pd.Series(codes).tolist(), words, strict=True)
    column.attrs["labels"] = {code: str(word) for code, word in pairs if pd.notna(code)}
    return column


def _simplify(found: Any) -> None:
    """Rewrite a parsed object, so that rdata converts all of its data and nothing else."""
    members = [cell.value[0] for cell in _pairs(found).values()]
    for each in found.value if found.info.type is RObjectType.VEC else members:
        if each.info.type in _VECTORS:
            _simplify(each)
        else:  # A function, a formula or an environment.
            each.info = replace(each.info, type=RObjectType.NILVALUE, object=False)
            each.value = each.attributes = each.tag = None
    attributes = _pairs(found.attributes)
    if cell := attributes.get(b"dimnames"):
        cell.value[0].attributes = None  # The names of the two margins may be alike.
    # rdata drops a vector's names, so each ``labels`` becomes list(codes, names).
    if cell := attributes.get(b"labels"):
        codes, rest = cell.value
        if names := _pairs(codes.attributes).get(b"names"):
            info = replace(codes.info, type=RObjectType.VEC, object=False)
            both = replace(codes, info=info, value=[codes, names.value[0]], attributes=None)
            cell.value = both, rest


def _pairs(cell: Any) -> dict[bytes, Any]:
    """The cells of one of R's linked lists, by name."""
    cells = {}
    while cell is not None and cell.info.type is RObjectType.LIST and cell.tag is not None:
        cells[(cell.tag.referenced_object or cell.tag).value.value] = cell
        cell = cell.value[1]
    return cells


def _numbers_as_text(state: Any) -> tuple[Any, Any]:
    """R's ``as.character`` of numbers, in which NA stays a gap."""
    numbers = state.value[0]
    gaps = np.isnan(np.ma.filled(numbers.value * 1.0, np.nan))
    numbers.value = np.where(gaps, 0, np.ma.getdata(numbers.value))
    info, cells = DEFAULT_ALTREP_MAP[b"deferred_string"](state)
    return info, [replace(c, value=None) if gap else c for c, gap in zip(cells, gaps, strict=True)]


def _factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """After ``addNA``, NA is a level, which R prints as <NA>."""
    levels = ["<NA>" if level is None else str(level) for level in attributes["levels"]]
    is_ordered = "ordered" in attributes["class"]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, pd.Index(levels), is_ordered)


def _integer64(values: Any, attributes: Mapping[str, Any]) -> Any:
    """bit64 keeps each integer in the bits of a double, and the least one is NA."""
    whole = np.array(values, np.float64).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


def _time_series(values: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """The times name the rows."""
    start, end, _ = attributes["tsp"]
    times = np.linspace(start, end, len(values)).round(6)
    return _as_table(values).set_axis(times if (times % 1).any() else times.astype(np.int64))


def _r_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """A data frame, with its columns' value labels among its ``attrs``."""
    names = column_names([str(name or "") for name in attributes.get("names", [""] * len(columns))])
    plain, labels = {}, {}
    cells = columns.values() if isinstance(columns, Mapping) else columns
    for name, column in zip(names, cells, strict=True):
        if isinstance(column, pd.Series):
            plain[name], labels[name] = column.array, column.attrs["labels"]
        elif getattr(column, "ndim", 1) == 2:  # A matrix, such as spectra or what scale returns.
            for part, values in (parts := _as_table(column)).items():
                plain[f"{name}.{part}" if parts.shape[1] > 1 else name] = values.array
        else:
            plain[name] = column
    frame: pd.DataFrame = DEFAULT_CLASS_MAP["data.frame"](plain, attributes)
    frame.attrs["labels"] = {name: each for name, each in labels.items() if each}
    return frame


def _square_distances(triangle: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    square = squareform(np.asarray(triangle, np.float64))
    names = attributes.get("Labels")
    return as_frame(square) if names is None else pd.DataFrame(square, names, names)

"""R's .rds and .RData files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import DEFAULT_CLASS_MAP, convert
from rdata.parser import RObjectType, parse_data

from mixreg.errors import InputError
from mixreg.inputs import as_frame
from mixreg.tables.source import Format, Source, chosen_part
from mixreg.tables.typed_files import plain_frame

_LABELS = "value labels"


def read_r(data: bytes, form: Format) -> Source:
    """A data frame, matrix or vector from .rds or .RData. No R code is run."""
    # Without these, dates would arrive as plain numbers, and be clustered.
    constructors = {
        **DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds * 1.0, np.nan), unit="s"),
        **dict.fromkeys(("haven_labelled", "haven_labelled_spss"), _HavenColumn.of),
        "data.frame": _r_frame,
        "dist": _square_distances,
    }
    parsed = parse_data(data)
    _keep_names_of_labels(parsed.object)
    found = convert(
        parsed, constructor_dict=constructors, default_encoding=form.encoding or "utf_8"
    )
    objects = found if isinstance(found, Mapping) else {"": found}
    objects = {name: _lone_column(each) for name, each in objects.items()}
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
    labels = table.attrs.pop(_LABELS, {})
    return Source(plain_frame(table), value_labels=labels)


@dataclass
class _HavenColumn:
    """A column that R's haven read from SPSS or Stata."""

    values: Any
    """With gaps for the codes that it declares missing."""
    labels: dict[Any, str]

    @classmethod
    def of(cls, values: Any, attributes: Mapping[str, Any]) -> "_HavenColumn":
        column = pd.Series(values)
        missing = column.isin([*attributes.get("na_values", ()), ""])
        if "na_range" in attributes:
            missing |= column.between(*attributes["na_range"])
        codes, words = attributes.get("labels", ((), ()))
        pairs = zip(pd.Series(codes).tolist(), words, strict=True)
        labels = {code: str(word) for code, word in pairs if pd.notna(code)}
        return cls(column.mask(missing).array, labels)


def _keep_names_of_labels(found: Any) -> None:
    """rdata drops a vector's names, so each ``labels`` attribute becomes list(codes, names)."""
    for cell in _pairs(found).values():
        _keep_names_of_labels(cell.value[0])
    for each in found.value if found.info.type is RObjectType.VEC else ():
        _keep_names_of_labels(each)
    if cell := _pairs(found.attributes).get(b"labels"):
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


def _r_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """A data frame, with its columns' value labels among its ``attrs``."""
    columns = columns if isinstance(columns, Mapping) else dict(enumerate(columns))
    haven = {name: each for name, each in columns.items() if isinstance(each, _HavenColumn)}
    plain = {**columns, **{name: each.values for name, each in haven.items()}}
    frame: pd.DataFrame = DEFAULT_CLASS_MAP["data.frame"](plain, attributes)
    frame.attrs[_LABELS] = {str(name): each.labels for name, each in haven.items() if each.labels}
    return frame


def _lone_column(found: Any) -> Any:
    if not isinstance(found, _HavenColumn):
        return found
    return _r_frame({"V1": found}, {"row.names": np.arange(len(found.values))})


def _square_distances(triangle: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    from scipy.spatial.distance import squareform

    square = squareform(np.asarray(triangle, np.float64))
    names = attributes.get("Labels")
    return as_frame(square) if names is None else pd.DataFrame(square, names, names)

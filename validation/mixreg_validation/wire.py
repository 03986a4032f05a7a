"""Python values to and from the nodes that `worker` exchanges with R."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_R_TYPES = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}


def encode(value: Any) -> Any:
    """Frames become data frames, mappings named lists, and arrays vectors or matrices."""
    if value is None:
        return None
    if isinstance(value, pd.DataFrame):
        columns = [encode(column) for _, column in value.items()]
        attributes = {"class": "data.frame", "row.names": np.arange(1, len(value) + 1)}
        return _node("list", columns, {"names": list(map(str, value.columns)), **attributes})
    if isinstance(value, Mapping):
        names = {"names": list(map(str, value))} if value else {}
        return _node("list", [encode(each) for each in value.values()], names)
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        return _factor(pd.Categorical(value))
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return _node("list", [encode(each) for each in value], {})
    return _vector(np.asarray(value))


def decode(node: Any) -> Any:
    """Named lists become dictionaries, factors text, other vectors arrays, and NA numbers NaN."""
    if node is None:
        return None
    values = node["values"]
    attributes = {name: decode(each) for name, each in node["attributes"].items()}
    if node["type"] == "list":
        entries = [decode(each) for each in values]
        named = "names" in attributes
        return dict(zip(attributes["names"], entries, strict=True)) if named else entries
    if "levels" in attributes:
        levels = attributes["levels"]
        array = np.array([code and levels[code - 1] for code in values], dtype=object)
    elif node["type"] == "character":
        array = np.array(values, dtype=object)
    else:
        whole = {"integer": np.int64, "logical": np.bool_}.get(node["type"])
        array = np.array(values, dtype=whole if whole and None not in values else np.float64)
    return array.reshape(attributes.get("dim", -1), order="F")


def _factor(values: pd.Categorical) -> Any:
    codes = [code + 1 or None for code in values.codes.tolist()]
    classes = ["ordered", "factor"] if values.ordered else ["factor"]
    return _node("integer", codes, {"levels": list(map(str, values.categories)), "class": classes})


def _vector(array: Any) -> Any:
    kind = _R_TYPES.get(array.dtype.kind, "character")
    if kind == "integer" and array.size and max(-int(array.min()), int(array.max())) >= 2**31:
        kind = "double"
    flat = array.ravel(order="F")
    values = list(map(str, flat)) if kind == "character" else flat.tolist()
    for gap in np.flatnonzero(pd.isna(flat)):
        values[gap] = None
    return _node(kind, values, {"dim": array.shape} if array.ndim > 1 else {})


def _node(kind: str, values: list[Any], attributes: Mapping[str, Any]) -> Any:
    encoded = {name: encode(attribute) for name, attribute in attributes.items()}
    return {"type": kind, "values": values, "attributes": encoded}

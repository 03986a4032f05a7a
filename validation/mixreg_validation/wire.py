"""Python values to and from the nodes that `worker` exchanges with R."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mixreg.r_objects import RObject

_R_TYPES = {
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal"), "double"),
    "integer": "integer",
    "boolean": "logical",
}
_PYTHON_TYPES = {"double": float, "integer": int, "logical": bool, "character": str}


def encode(value: Any) -> Any:
    """Frames become data frames, mappings named lists, and arrays vectors or matrices."""
    if value is None:
        return None
    if isinstance(value, RObject):
        return {"type": "serialized", "values": bytes(value).hex()}
    if isinstance(value, pd.DataFrame):
        columns = [encode(column) for _, column in value.items()]
        counted = np.array([None, -len(value)])  # R's own code for rows without names.
        attributes = {"class": "data.frame", "row.names": counted}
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
    flat = array.ravel(order="F")
    kind = _R_TYPES.get(infer_dtype(flat), "character")
    gaps = pd.isna(flat)
    if kind == "integer" and np.abs(flat[~gaps].astype(np.float64)).max(initial=0) >= 2**31:
        kind = "double"
    plain = _PYTHON_TYPES[kind]
    values = [None if gap else plain(each) for each, gap in zip(flat.tolist(), gaps, strict=True)]
    return _node(kind, values, {"dim": array.shape} if array.ndim > 1 else {})


def _node(kind: str, values: list[Any], attributes: Mapping[str, Any]) -> Any:
    encoded = {name: encode(attribute) for name, attribute in attributes.items()}
    return {"type": kind, "values": values, "attributes": encoded}

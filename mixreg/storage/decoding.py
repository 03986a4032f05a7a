"""JSON to fitted state. A file chooses among the types below, and can name no other."""

from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mixreg.rrandom import RRandom
from mixreg.storage import methods
from mixreg.storage.archive import Reader
from mixreg.storage.encoding import CALENDAR, PANDAS_TYPES, SEQUENCES
from mixreg.storage.left_out import LeftOut
from mixreg.storage.numbering import numbered_rows
from mixreg.storage.state import restored
from mixreg.storage.z_scored import ZScored
from mixreg.summary import Summary

_NUMBER_TYPES = {
    "bool",
    *(f"float{bits}" for bits in (16, 32, 64)),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}
_NESTED = (list, dict)
_BYTES_PER_NAME = 40


class Decoder:
    """The reverse of `Encoder`. A fault in the file raises whatever error it leads to."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def decode(self, node: Any) -> Any:
        if type(node) is list:
            return [self.decode(each) if type(each) in _NESTED else each for each in node]
        if type(node) is not dict:
            return node
        if node["type"] == "estimator":
            estimator = methods.class_for(node)
            state = self._fields(node["attributes"])
            return restored(estimator, state, node["state_version"])
        if node["type"] == "summary":
            return Summary(**self._fields(node["fields"]))
        fields = self._fields(node)
        for family in (self._python, self._numpy, self._pandas, self._other):
            if (value := family(fields["type"], fields)) is not None:
                return value
        raise ValueError(f"it holds a value of the unknown type {node['type']!r}")

    def _fields(self, node: dict[str, Any]) -> dict[str, Any]:
        return {n: self.decode(v) if type(v) in _NESTED else v for n, v in node.items()}

    def _python(self, kind: str, node: dict[str, Any]) -> Any:
        if kind in SEQUENCES:
            return SEQUENCES[kind](_listed(node["items"]))
        if kind in CALENDAR:
            parse = pd.Timestamp if kind == "timestamp" else CALENDAR[kind].fromisoformat
            return parse(node["text"])
        match kind:
            case "float":
                return float(node["text"])
            case "dict":
                return dict(zip(_listed(node["keys"]), node["values"], strict=True))
            case "decimal":
                return Decimal(node["text"])
            case "bytes":
                return bytes.fromhex(node["text"])
            case "range":
                return self._range(node["bounds"])
        return None

    def _numpy(self, kind: str, node: dict[str, Any]) -> Any:
        match kind:
            case "scalar":
                return node["array"][()]
            case "numbers":
                array = np.array(_listed(node["items"]), _among(node["dtype"], _NUMBER_TYPES))
                return array.reshape(node["shape"]).copy(node["order"])
            case "array":
                array = self._reader.array(node["member"])
                if "dtype" not in node:
                    return array
                dtype = np.dtype(_among(node["dtype"], _NUMBER_TYPES))
                self._reader.reserve(array.size * dtype.itemsize)
                return array.astype(dtype, copy=False)
            case "bits":  # Releases up to 0.3.0 wrote these.
                planes = self._reader.array(node["member"])
                self._reader.reserve(10 * 8 * planes.shape[1])
                offsets = np.zeros(8 * planes.shape[1], np.int8)
                for bit, plane in enumerate(planes):
                    offsets += np.unpackbits(plane).view(np.int8) * np.int8(1 << bit)
                values = offsets[: node["count"]] + np.int8(node["low"])
                return values.astype(_among(node["dtype"], _NUMBER_TYPES), copy=False)
            case "objects":
                items = self._reader.json(node["member"]) if "member" in node else node["items"]
                return np.fromiter(_listed(items), object, len(items)).reshape(node["shape"])
        return None

    def _pandas(self, kind: str, node: dict[str, Any]) -> Any:
        match kind:
            case "frame" if "parts" in node:
                parts = {j: _column(part) for j, part in enumerate(node["parts"])}
                frame = pd.DataFrame(parts, None if parts else node["index"])
                frame.index, frame.columns = node["index"], node["columns"]
                return frame
            case "frame":
                values = node["values"]
                return pd.DataFrame(values, node["index"], node["columns"], values.dtype, False)
            case "series":
                values = node["values"]
                return pd.Series(values, node["index"], values.dtype, node["name"], copy=False)
            case "index":
                values = node["values"]
                return pd.Index(values, values.dtype, name=node["name"], tupleize_cols=False)
            case "range_index":
                return pd.RangeIndex.from_range(self._range(node["bounds"]), node["name"])
            case "multi_index":
                return pd.MultiIndex.from_arrays(node["levels"])
            case "numbered_rows":
                self._reader.reserve(_BYTES_PER_NAME * int(node["count"]))
                return numbered_rows(node["count"])
            case "categorical":
                return pd.Categorical.from_codes(node["codes"], node["categories"], node["ordered"])
            case "nullable":
                return _with_gaps(node["values"], node["gaps"], _among(node["dtype"], PANDAS_TYPES))
            case "inferred":
                return pd.Series(node["values"].tolist()).array
            case "interval":
                return pd.Interval(*node["items"])
            case "NA" | "NaT":
                return pd.NA if kind == "NA" else pd.NaT
        return None

    def _other(self, kind: str, node: dict[str, Any]) -> Any:
        match kind:
            case "r_random":
                stream = RRandom(node["seed"])
                stream._twister.state = node["state"]
                return stream
            case "random_state":
                legacy = np.random.RandomState(0)
                legacy.set_state(node["state"])
                return legacy
            case "generator":
                generator = np.random.default_rng(0)
                generator.bit_generator.state = node["state"]
                return generator
            case "left_out":
                return LeftOut(node["attribute"], node["shape"], node.get("columns"))
            case "z_scored":
                return ZScored(node["estimator"], node["center"], node["scale"])
        return None

    def _range(self, bounds: list[int]) -> range:
        """It takes no memory now, but what is made from it may."""
        numbers = range(*bounds)
        self._reader.reserve(len(numbers))
        return numbers


def _listed(items: Any) -> list[Any]:
    if not isinstance(items, list):
        raise TypeError("a list is missing")
    return items


def _among(name: str, allowed: set[str]) -> str:
    if name not in allowed:
        raise ValueError(f"it holds an array of the unknown type {name!r}")
    return name


def _column(values: Any) -> Any:
    """Left to itself, a frame would infer a type for objects."""
    return pd.Series(values, dtype=object) if values.dtype == object else values


@cache
def _pandas_type(name: str) -> Any:
    """Before pandas 3, "str" stands for objects."""
    return pd.Series([], dtype=name).dtype


def _with_gaps(present: NDArray[Any], gaps: NDArray[np.bool_], dtype: str) -> Any:
    column = pd.array(present, _pandas_type(dtype))
    if gaps.any():
        return column.take(np.where(gaps, -1, np.cumsum(~gaps) - 1), allow_fill=True)
    return column

"""Fitted state to JSON. Each value that JSON lacks is an object with a ``type``."""

import datetime
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from mixreg.abilities import method_of
from mixreg.rrandom import RRandom
from mixreg.storage import methods
from mixreg.storage.archive import ModelFileError, Writer
from mixreg.storage.left_out import LeftOut
from mixreg.storage.numbering import NUMBERED_ROWS
from mixreg.storage.state import stored
from mixreg.storage.z_scored import ZScored
from mixreg.summary import Summary

SEQUENCES = {"tuple": tuple, "set": set, "frozenset": frozenset}
CALENDAR: dict[str, Any] = {
    "timestamp": pd.Timestamp,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}
PANDAS_TYPES = {
    *("str", "string", "boolean", "Float32", "Float64"),
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}
_TYPE_NAMES = {kind: name for name, kind in (SEQUENCES | CALENDAR).items()}
_PLAIN = {type(None), bool, int, str}
_SHORT = 64  # Shorter arrays stay in the JSON, which is quicker than a member of their own.


class Encoder:
    """Turns values into JSON, and sends their long arrays to ``writer``."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else _node("float", text=str(value))
        if kind is list:
            return [each if type(each) in _PLAIN else self.encode(each) for each in value]
        if kind is dict:
            return _node("dict", keys=self.encode([*value]), values=self.encode([*value.values()]))
        if kind in SEQUENCES.values():
            items = list(value) if kind is tuple else sorted(value, key=repr)
            return _node(_TYPE_NAMES[kind], items=self.encode(items))
        if kind in (np.ndarray, np.memmap):
            return self._array(value)
        if isinstance(value, np.generic):
            return _node("scalar", array=self._array(np.asarray(value)))
        if isinstance(
            value, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray
        ):
            return self._pandas(value)
        return self._rarer(value)

    def _array(self, array: NDArray[Any]) -> Any:
        shape = list(array.shape)
        if array.dtype == object:
            items = array.ravel().tolist()
            if len(items) >= _SHORT and infer_dtype(array.ravel(), skipna=False) == "string":
                return _node("objects", shape=shape, member=self._writer.add_json(items))
            return _node("objects", shape=shape, items=self.encode(items))
        dtype = array.dtype.name
        if array.size < _SHORT and array.dtype.kind in "biuf" and array.itemsize <= 8:
            # The layout decides the order of later sums, and so their last bits.
            order = "F" if np.isfortran(array) else "C"
            items = array.ravel().tolist()
            items = items if np.isfinite(array).all() else self.encode(items)
            return _node("numbers", dtype=dtype, shape=shape, order=order, items=items)
        if array.dtype.kind == "i":
            narrow = np.min_scalar_type(min(int(array.min()), -int(array.max()) - 1))
            return _node("array", member=self._writer.add_array(array.astype(narrow)), dtype=dtype)
        return _node("array", member=self._writer.add_array(array))

    def _pandas(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            axes = self._fields(index=value.index, columns=value.columns)
            dtypes = set(value.dtypes.tolist())
            if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
                return _node("frame", **axes, values=self._array(value.to_numpy()))
            return _node("frame", **axes, parts=[self._values(each) for _, each in value.items()])
        if isinstance(value, pd.Series):
            fields = self._fields(index=value.index, name=value.name)
            return _node("series", **fields, values=self._values(value))
        if isinstance(value, pd.MultiIndex):
            levels = [value.get_level_values(level) for level in range(value.nlevels)]
            return _node("multi_index", levels=self.encode(levels))
        if isinstance(value, pd.RangeIndex):
            bounds = [int(value.start), int(value.stop), int(value.step)]
            return _node("range_index", bounds=bounds, name=self.encode(value.name))
        if isinstance(value, pd.Index):
            if value.name is NUMBERED_ROWS:
                return _node("numbered_rows", count=len(value))
            return _node("index", values=self._values(value), name=self.encode(value.name))
        return self._values(value)

    def _values(self, column: Any) -> Any:
        if isinstance(column.dtype, np.dtype):
            return self._array(column.to_numpy())
        if isinstance(column.dtype, pd.CategoricalDtype):
            coded = pd.Categorical(column)
            fields = self._fields(codes=coded.codes, categories=coded.categories)
            return _node("categorical", **fields, ordered=bool(coded.ordered))
        if column.dtype.name not in PANDAS_TYPES:
            return _node("inferred", values=self._array(column.to_numpy(object)))
        cells = getattr(column, "array", column)
        gaps = np.asarray(cells.isna())
        present = cells[~gaps] if gaps.any() else cells
        present = present.to_numpy(getattr(column.dtype, "numpy_dtype", object))
        return _node("nullable", dtype=column.dtype.name, **self._fields(gaps=gaps, values=present))

    def _rarer(self, value: Any) -> Any:
        kind = type(value)
        if value is pd.NA or value is pd.NaT:
            return _node("NA" if value is pd.NA else "NaT")
        if kind in CALENDAR.values():
            return _node(_TYPE_NAMES[kind], text=value.isoformat())
        if kind is Decimal:
            return _node("decimal", text=str(value))
        if kind is bytes:
            return _node("bytes", text=value.hex())
        if kind is range:
            return _node("range", bounds=[value.start, value.stop, value.step])
        if kind is pd.Interval:
            return _node("interval", items=self.encode([value.left, value.right, value.closed]))
        if kind is RRandom:
            return _node("r_random", seed=value.seed, state=self.encode(value._twister.state))
        if kind is np.random.RandomState:
            return _node("random_state", state=self.encode(value.get_state()))
        if kind is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
            return _node("generator", state=self.encode(value.bit_generator.state))
        if kind is Summary:
            return _node("summary", fields=self._fields(**vars(value)))
        if kind is LeftOut:
            return _node("left_out", **self._fields(**vars(value)))
        if kind is ZScored:
            return _node("z_scored", **self._fields(**vars(value)))
        if method_of(value) is not None:
            return self._estimator(value)
        raise TypeError(f"a {kind.__module__}.{kind.__qualname__}")

    def _estimator(self, fit: Any) -> Any:
        attributes = {}
        for name, value in stored(fit).items():
            try:
                attributes[name] = self.encode(value)
            except (TypeError, RecursionError) as error:
                what = error if isinstance(error, TypeError) else "itself"
                raise ModelFileError(
                    f"This {type(fit).__name__} cannot be saved: its attribute {name} holds "
                    f"{what}. A model file takes numbers, text, arrays, pandas objects, "
                    "registered estimators, and lists, tuples and dicts of those. It holds no "
                    "code: register a metric as a mixreg.Metric, and give its name."
                ) from None
        return _node("estimator", **methods.identity(fit), attributes=attributes)

    def _fields(self, **values: Any) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}


def _node(kind: str, /, **fields: Any) -> dict[str, Any]:
    return {"type": kind, **fields}

"""R's objects as plain data, and the .rds files that hold them. Neither needs R, nor runs code."""

import gzip
import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.missing import R_FLOAT_NA
from rdata.parser import CharFlags
from rdata.parser import RObjectType as Type

from mixreg.data.row_names import is_unnamed
from mixreg.files import written_whole


def _ints(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}i", *numbers)


_HEADER = b"X\n" + _ints(2, 0x40000, 0x20300)  # Format 2, as from R 4.0.0, for R 2.3.0 and later.
_NULL = _ints(Type.NILVALUE.value)
_UTF8_STRING = _ints(Type.CHAR.value | CharFlags.UTF8 << 12)
_IS_OBJECT, _HAS_ATTRIBUTES, _HAS_TAG = 1 << 8, 1 << 9, 1 << 10
_MOST_INTEGER = 2**31 - 1


@dataclass(frozen=True, eq=False)
class RObject:
    """An R value with its attributes.

    ``value`` is an array, a list, or a dictionary for a list with names. Entries and attributes
    are numbers, strings, None, any of those three, or further objects. NaN, or a mask, is R's NA.
    """

    value: Any
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        """R's ``class`` attribute."""
        return [str(name) for name in np.ravel(_bare(self.attributes.get("class", [])))]

    def __getitem__(self, name: str) -> Any:
        """The value of a list's entry, without its attributes."""
        return _bare(self.value[name])

    def part(self, name: str) -> "RObject":
        """A list's entry with its attributes; NULL if there is none."""
        entry = self.value.get(name)
        return entry if isinstance(entry, RObject) else RObject(entry)

    def attribute(self, name: str) -> Any:
        """The value of an attribute, or None."""
        return _bare(self.attributes.get(name))

    def names(self, axis: int = 0) -> list[str] | None:
        """A vector's names, or an array's along ``axis``."""
        dimnames = self.attribute("dimnames")
        along = list(dimnames.values()) if isinstance(dimnames, dict) else dimnames
        names = _bare(along[axis]) if along else self.attribute("names")
        return None if names is None else [str(name) for name in names]

    def save(self, path: str | PathLike[str]) -> None:
        """Write an .rds file, for R's ``readRDS``."""
        with written_whole(path) as draft:
            draft.write_bytes(gzip.compress(bytes(self), compresslevel=1, mtime=0))

    def __bytes__(self) -> bytes:
        """What R's ``unserialize`` reads."""
        return _HEADER + _written(self)

    def __repr__(self) -> str:
        entries = f": {', '.join(self.value)}" if isinstance(self.value, dict) else ""
        return f"<R {' '.join(self.classes) or 'object'}{entries}>"


@dataclass(frozen=True)
class Call:
    """The ``call`` entry of a fit. An argument is a variable's name, an `RObject` or a call.

    Names are for fixed words only. Users' text belongs in an `RObject`.
    """

    function: str
    arguments: Mapping[str, "str | RObject | Call"]


def strings(values: Any) -> Any:
    """A character vector."""
    return np.array([str(each) for each in values], dtype=object)


def named(values: Any, *names: Any) -> RObject:
    """A vector with names, or an array with those of each axis; None leaves an axis without."""
    along = [None if each is None else strings(each) for each in names]
    array = np.asarray(values)
    if array.ndim > 1:
        return RObject(array, {"dimnames": along})
    return RObject(array, {} if along[0] is None else {"names": along[0]})


def row_names(index: pd.Index) -> Any:
    """The names of a table's rows, or None if they are only counted."""
    return None if is_unnamed(index) else strings(index)


def parse(content: bytes) -> RObject:
    """The object in an .rds file. Functions, calls and environments in it become NULL."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(content, extension=".rds")
    return _read(parsed.object, parsed.extra.encoding or "utf-8")


def _bare(value: Any) -> Any:
    return value.value if isinstance(value, RObject) else value


def _written(data: Any) -> bytes:
    """R's serialisation. rdata's writer takes 50 µs for each string."""
    if isinstance(data, Call):
        arguments = {
            name: _symbol(each) if isinstance(each, str) else _written(each)
            for name, each in data.arguments.items()
        }
        return _ints(Type.LANG.value) + _symbol(data.function) + _pairs(arguments)
    value, attributes = _bare(data), data.attributes if isinstance(data, RObject) else {}
    if value is None:
        return _NULL
    if isinstance(value, dict):
        value, attributes = list(value.values()), {"names": strings(value), **attributes}
    if isinstance(value, list | tuple):
        kind, body = Type.VEC, b"".join(map(_written, value))
    else:
        value = np.asanyarray(value)
        if value.ndim > 1:
            attributes = {"dim": np.array(value.shape), **attributes}
        kind, body = _elements(value := value.ravel(order="F"))
    flags = kind.value | _IS_OBJECT * ("class" in attributes) | _HAS_ATTRIBUTES * bool(attributes)
    tail = (
        _pairs({name: _written(each) for name, each in attributes.items()}) if attributes else b""
    )
    return _ints(flags, len(value)) + body + tail


def _elements(vector: Any) -> tuple[Type, bytes]:
    kind = vector.dtype.kind
    if kind in "OU":
        return Type.STR, b"".join(map(_string, vector.tolist()))
    if kind == "f" or (kind in "iu" and (abs(vector) > _MOST_INTEGER).any()):
        numbers = np.ma.filled(vector.astype(np.float64), np.nan)
        return Type.REAL, np.where(np.isnan(numbers), R_FLOAT_NA, numbers).astype(">f8").tobytes()
    whole = np.ma.filled(vector.astype(np.int32, casting="same_kind"), -_MOST_INTEGER - 1)
    return Type.LGL if kind == "b" else Type.INT, whole.astype(">i4").tobytes()


def _string(text: Any) -> bytes:
    if not isinstance(text, str) and pd.isna(text):
        return _ints(Type.CHAR.value, -1)
    content: bytes = text.encode()
    return _UTF8_STRING + len(content).to_bytes(4) + content


def _symbol(name: str) -> bytes:
    return _ints(Type.SYM.value) + _string(name)


def _pairs(written: Mapping[str, bytes]) -> bytes:
    cell = _ints(Type.LIST.value | _HAS_TAG)
    return b"".join(cell + _symbol(name) + each for name, each in written.items()) + _NULL


def _read(node: Any, encoding: str) -> RObject:
    kind = node.info.type
    if kind not in (Type.VEC, Type.STR, Type.REAL, Type.INT, Type.LGL):
        return RObject(None)
    attributes = {}
    cell = node.attributes
    while cell is not None and cell.info.type == Type.LIST:
        symbol = cell.tag.referenced_object or cell.tag
        attributes[str(_text(symbol.value, encoding))] = _read(cell.value[0], encoding)
        cell = cell.value[1]
    if kind == Type.VEC:
        entries = [_read(each, encoding) for each in node.value]
        if (names := attributes.pop("names", None)) is None:
            return RObject(entries, attributes)
        keys = [name or str(place) for place, name in enumerate(names.value, 1)]
        return RObject(dict(zip(keys, entries, strict=True)), attributes)
    if kind == Type.STR:
        array = np.array([_text(each, encoding) for each in node.value], dtype=object)
    elif np.ma.is_masked(node.value):
        array = node.value.astype(np.float64).filled(np.nan)
    elif kind == Type.REAL:  # R's NA is a kind of NaN on which arithmetic warns.
        array = np.where(np.isnan(node.value), np.nan, node.value)
    else:
        array = np.array(node.value, np.int64 if kind == Type.INT else None)
    if (shape := attributes.pop("dim", None)) is not None:
        array = array.reshape(shape.value, order="F")
    return RObject(array, attributes)


def _text(node: Any, native: str) -> str | None:
    if node.value is None:
        return None
    marked = node.info.gp & (CharFlags.UTF8 | CharFlags.ASCII)
    latin = node.info.gp & CharFlags.LATIN1
    return str(node.value.decode("utf-8" if marked else "cp1252" if latin else native))

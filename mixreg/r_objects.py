"""R's objects as plain data, and the .rds files that hold them. Neither needs R, nor runs code."""

import gzip
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.conversion.to_r import ConverterFromPythonToR, build_r_list, build_r_object
from rdata.missing import R_FLOAT_NA
from rdata.parser import CharFlags
from rdata.parser import RObjectType as Type

from mixreg.data.row_names import is_unnamed
from mixreg.files import written_whole


@dataclass(frozen=True, eq=False)
class RObject:
    """An R value with its attributes.

    ``value`` is an array, a list, or a dictionary for a list with names. Entries and attributes
    are numbers, strings, None, any of those three, or further objects. NaN is R's NA.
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
        converter = _Writer(constructor_dict={RObject: _written, Call: _written_call})
        return bytes(rdata.unparser.unparse_data(converter.convert_to_r_data(self)))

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


class _Writer(ConverterFromPythonToR):  # type: ignore[misc]
    def convert_to_r_object(self, data: Any) -> Any:
        if isinstance(data, np.generic | np.ndarray | float):
            data = np.asanyarray(data)  # A mask marks the NA of integers.
            if data.dtype.kind == "f":
                data = np.where(np.isnan(data), R_FLOAT_NA, data.astype(np.float64))
        return super().convert_to_r_object(data)


def _written(data: RObject, converter: Any) -> Any:
    value, attributes = data.value, dict(data.attributes)
    if isinstance(value, dict):
        value, attributes = list(value.values()), {"names": strings(value), **attributes}
    elif isinstance(value, np.ndarray) and value.ndim > 1:
        value, attributes = value.ravel(order="F"), {"dim": np.array(value.shape), **attributes}
    # Symbols are numbered as they are met, and a file has the value before its attributes.
    written = converter.convert_to_r_object(value)
    if not attributes:
        return written
    info = replace(written.info, attributes=True, object="class" in attributes)
    return replace(written, info=info, attributes=converter.convert_to_r_attributes(attributes))


def _written_call(call: Call, converter: Any) -> Any:
    symbol = converter.convert_to_r_sym
    function = symbol(call.function)
    arguments = [
        (
            symbol(name),
            symbol(each) if isinstance(each, str) else converter.convert_to_r_object(each),
        )
        for name, each in call.arguments.items()
    ]
    return build_r_object(Type.LANG, value=(function, build_r_list(arguments)))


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

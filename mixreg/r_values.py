"""R's vectors and lists as Python's settings, and Python's results as R's usual types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixreg.data.row_names import is_unnamed
from mixreg.r_objects import RObject, row_names, strings

_VECTORS = (np.ndarray, pd.Index, pd.Categorical, range)


def python_value(source: RObject) -> Any:
    """A scalar for a vector of one, a dictionary if there are distinct names, and else a list.

    Whole numbers become integers, since R's 3 is a double.
    """
    value = source.value
    if value is None:
        return None
    if (levels := source.attribute("levels")) is not None:
        codes = np.nan_to_num(value).astype(np.int64) - 1
        return pd.Categorical.from_codes(
            codes, pd.Index(strings(levels)), "ordered" in source.classes
        )
    if isinstance(value, dict):
        return {name: python_value(each) for name, each in value.items()}
    if isinstance(value, list):
        return [python_value(each) for each in value]
    if value.dtype.kind == "f" and (abs(value) < 2**53).all() and not (value % 1).any():
        value = value.astype(np.int64)
    names = source.names()
    if (
        names
        and all(names)
        and len(set(names)) == len(names)
        and (len(names) > 1 or value.dtype == object)
    ):
        return dict(zip(names, value.tolist(), strict=True))
    return value.item() if value.size == 1 else value.tolist()


def is_data(value: Any) -> bool:
    """Whether `r_value` can give all of it."""
    if isinstance(value, Mapping | list | tuple):
        return all(map(is_data, value.values() if isinstance(value, Mapping) else value))
    tables = (RObject, pd.DataFrame, pd.Series, *_VECTORS)
    return value is None or np.isscalar(value) or isinstance(value, tables)


def r_value(value: Any) -> RObject:
    """A frame as a data frame, a series as a named vector, a dictionary as a list, and so on."""
    if isinstance(value, RObject):
        return value
    if value is None:
        return RObject(None)
    if isinstance(value, pd.DataFrame):
        return _data_frame(value)
    if isinstance(value, pd.Series):
        vector, names = _vector(value), row_names(_flat(value.index))
        return (
            vector
            if names is None
            else RObject(vector.value, {**vector.attributes, "names": names})
        )
    if isinstance(value, Mapping):
        return RObject({_name(key): r_value(each) for key, each in value.items()})
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return RObject([r_value(each) for each in value])
    if np.ndim(value) > 1:
        flat = _vector(pd.Series(np.ravel(value, order="F")))
        return RObject(flat.value, {"dim": np.array(np.shape(value))})
    return _vector(pd.Series(value if np.ndim(value) else [np.asarray(value).item()]))


def _data_frame(table: pd.DataFrame) -> RObject:
    """An index that cannot be row names becomes the first columns."""
    if table.index.nlevels > 1 or not table.index.is_unique:
        table = table.reset_index(allow_duplicates=True)
    counted = np.ma.array([0, -len(table)], mask=[True, False])  # R's code for rows without names.
    attributes = {
        "names": strings(_flat(table.columns)),
        "row.names": counted if is_unnamed(table.index) else strings(table.index),
        "class": "data.frame",
    }
    return RObject([_vector(column) for _, column in table.items()], attributes)


def _vector(column: pd.Series) -> RObject:
    """Clusters' numbers are integers, and other categories a factor."""
    gaps, attributes = column.isna().to_numpy(), {}
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.cat.categories.dtype.kind in "iu":
            column = column.astype("Int64")
        else:
            classes = ["ordered", "factor"] if column.cat.ordered else ["factor"]
            attributes = {"levels": strings(column.cat.categories), "class": strings(classes)}
            column = column.cat.codes.astype(np.int64) + 1
    column = column.infer_objects()
    kind = column.dtype.kind
    if kind in "biu":
        whole = column.to_numpy(bool if kind == "b" else np.int64, na_value=0)
        return RObject(np.ma.array(whole, mask=gaps), attributes)
    if kind == "f":
        return RObject(column.to_numpy(np.float64, na_value=np.nan))
    return RObject(np.where(gaps, None, strings(column)))


def _flat(index: pd.Index) -> pd.Index:
    return index if index.nlevels == 1 else pd.Index([_name(each) for each in index])


def _name(key: Any) -> str:
    return ".".join(str(part) for part in key if part != "") if isinstance(key, tuple) else str(key)

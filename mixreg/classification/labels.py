"""Known classes and replicate groups, checked and turned into codes."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from mixreg.arrays import Ints
from mixreg.data.inputs import describe_row
from mixreg.data.spelling import require_one_spelling
from mixreg.errors import InputError

MOST_CLASSES = 5000


def class_names(classes: Iterable[Any]) -> list[str]:
    """Classes as text. A file with a gap turns 1 into 1.0, and that is still class 1."""
    return [
        str(int(each) if isinstance(each, float | np.floating) and each.is_integer() else each)
        for each in pd.Index(list(classes), tupleize_cols=False).tolist()
    ]


def encode_labels(
    X: Any, y: Any, index: pd.Index, *, allow_gaps: bool
) -> tuple[Ints, NDArray[Any]]:
    """Each row's class from 0 (-1 if it has none), and the classes in sorted order."""
    if y is None:
        raise InputError(
            "A classifier requires y to be passed, but the target y is None. "
            "Give each row's class: fit(X, y), or --labels COLUMN on the command line."
        )
    codes, classes = _encode("y", X, y, index)
    if classes.dtype.kind == "f" and len(
        odd := classes[~np.isfinite(classes) | (classes != classes.round())]
    ):
        raise InputError(
            f"Unknown label type: continuous. The labels hold measurements such as {odd[0]}, "
            "and must name classes. Choose another column, or convert them to text."
        )
    if not allow_gaps and codes.min() < 0:
        raise InputError(
            f"The label is missing (NaN) in {describe_row(index, int(codes.argmin()))}, and in "
            f"{(codes < 0).sum()} rows in all. Drop those rows, or use MclustSSC, which learns "
            "from partly labelled data."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The labels name {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Choose the column that holds each row's class, not its name."
        )
    if classes.dtype == object and len({*class_names(classes)}) < len(classes):
        raise InputError("A label is a number in some rows and text in others. Use one type.")
    if not len(classes):
        raise InputError("No row has a label. Give the class of some rows.")
    return codes, classes


def is_categorical(values: Any) -> bool:
    """Whether the values come with their own list of categories, like a factor in R."""
    return isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)


def level_order(y: Any, classes: NDArray[Any]) -> Ints:
    """The positions of ``classes`` in the order of a categorical's levels, or else as they are."""
    if not is_categorical(y):
        return np.arange(len(classes))
    return np.asarray(y.dtype.categories.get_indexer(classes).argsort())


def encode_groups(X: Any, groups: Any, index: pd.Index) -> Ints:
    """Each row's set of replicates, from 0. With no ``groups``, every row stands alone."""
    if groups is None:
        return np.arange(len(index))
    codes, _ = _encode("groups", X, groups, index)
    if codes.min() < 0:
        raise InputError(
            f"groups has a missing value in {describe_row(index, int(codes.argmin()))}. "
            "Give a row without replicates a group of its own."
        )
    return codes


def _encode(name: str, X: Any, values: Any, index: pd.Index) -> tuple[Ints, NDArray[Any]]:
    column = _one_column(name, values)
    if len(column) != len(index):
        raise InputError(
            f"{name} has {len(column)} entries for {len(index)} rows. Give one for each row."
        )
    indexed = isinstance(X, pd.DataFrame | pd.Series) and isinstance(values, pd.Series)
    if indexed and not values.index.equals(index) and values.index.isin(index).all():
        raise InputError(
            f"{name} and X have the same index in different orders. Align them with "
            f"{name}.loc[X.index], or pass {name}.to_numpy() to pair them by position."
        )
    codes, found = pd.factorize(column)
    kinds = pd.Index(np.asarray(found)).infer_objects()
    if kinds.inferred_type == "string" and not is_categorical(values):
        own_name = getattr(values, "name", None)
        require_one_spelling(kinds, name if own_name is None else f"Column {own_name!r}")
    order = (kinds.astype(str) if kinds.dtype == object else kinds).argsort()
    if not kinds.is_monotonic_increasing:
        codes = np.append(order.argsort(), -1)[codes]
    return codes.astype(np.int64, copy=False), np.asarray(kinds[order])


def _one_column(name: str, values: Any) -> Any:
    if isinstance(values, pd.Series | pd.Categorical | pd.Index):
        return values
    # As objects, so that a gap among a list's text does not become the word "nan".
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        message = f"A column-vector {name} was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"{name} should be a 1d array with one entry for each row, such as a column of the "
            f"table, and has shape {array.shape}."
        )
    return array

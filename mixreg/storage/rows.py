"""Takes the training rows, and their names, out of a fit before it is saved."""

import copy
import operator
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.abilities import method_of
from mixreg.base import Estimator
from mixreg.class_names import unnamed
from mixreg.data.row_names import is_unnamed
from mixreg.storage.left_out import LeftOut
from mixreg.storage.numbering import NUMBERED_ROWS, numbered_rows
from mixreg.storage.state import declares, schema_of, stored
from mixreg.storage.z_scored import TAKE_NEW_ROWS

CLUSTER_NUMBERS = ("labels_", "clusters_")
_TABLES = (np.ndarray, pd.DataFrame, pd.Series, pd.Index, pd.Categorical)
_CONTAINERS = (list, tuple, set, dict)
_FEWEST_ROWS = 10  # Below this, a length says nothing about what an array holds.
_PROBE_ROWS = 8


@dataclass
class Stripped:
    """A copy of a fit that is safe to share."""

    fit: Any
    left_out: list[str]
    needed: list[str]
    """What holds rows and stayed, because the model cannot predict without it."""


def without_rows(fit: Any, table: pd.DataFrame | None = None) -> Stripped:
    """Strip a copy of ``fit``. ``table`` is what it was fitted to, if it does not remember."""
    table = own if isinstance(own := vars(fit).get("data_"), pd.DataFrame) else table
    whole = _without_names(fit, table)
    changes: dict[str, Any] = {}
    for name, value in vars(whole).items():
        if any(map(method_of, _parts(value))):
            changes[name] = _mapped(value, lambda v: without_rows(v).fit if method_of(v) else v)
    for name in row_holders(whole, table):
        value = vars(whole)[name]
        shape = tuple(getattr(value, "shape", (len(value),)))
        changes[name] = LeftOut(name, shape, value.columns if name == "data_" else None)

    sample = _sample(fit, table)
    expected = [*_answers(whole, sample)] if changes else []

    def harmless(trial: dict[str, Any]) -> bool:
        return all(map(operator.eq, _answers(_changed(whole, trial), sample), expected))

    made = changes
    if changes and not harmless(changes):
        made = {}
        for name, value in changes.items():
            if harmless({**made, name: value}):
                made[name] = value
    stripped = _changed(whole, made)
    if isinstance(fit, Estimator):
        stripped.saved_summary = summary = unnamed(whole).summary()
        for title, means in summary.tables.items() if _keeps_no_centres(fit) else ():
            if means.index.name == "cluster" and means.columns.isin(fit.data_.columns).all():
                alone = np.flatnonzero(fit._group_sizes() == 1) + 1
                summary.tables[title] = means.drop(alone, errors="ignore")
    left_out = [name for name, value in vars(stripped).items() if isinstance(value, LeftOut)]
    needed = [name for name in changes if name not in made]
    return Stripped(
        stripped, left_out, needed or (["a group of one row"] if _lone_row(fit) else [])
    )


def _keeps_no_centres(fit: Any) -> bool:
    """Trees and dense regions do not predict, so only their summaries describe their clusters."""
    return declares(fit) and not hasattr(fit, "predict")


def _lone_row(fit: Any) -> bool:
    """Whether some group has one row, which its mean or its answers' probabilities give away."""
    if any(_lone_row(part) for part in _parts([*stored(fit).values()]) if method_of(part)):
        return True
    if _keeps_no_centres(fit):
        return False
    if isinstance(fit, Estimator):
        return bool((fit._group_sizes() == 1).any())
    sizes = pd.Series(getattr(fit, "labels_", [])).value_counts()
    return bool((sizes.drop(-1, errors="ignore") == 1).any())


def row_holders(fit: Any, table: pd.DataFrame | None) -> list[str]:
    """The attributes that hold rows: those that the class declares, or else a guess."""
    trusted = declares(fit) or declares(fit, "row_attributes", tuple | list | set)
    names = {*schema_of(fit).rows, *([] if trusted else apparent_rows(fit, table))}
    sized = _TABLES + _CONTAINERS
    return [name for name, value in vars(fit).items() if name in names and isinstance(value, sized)]


def apparent_rows(fit: Any, table: pd.DataFrame | None) -> list[str]:
    """The attributes with an entry for each row, or that begin with a row or its name."""
    sized = {
        name: [part for part in _parts(value) if _length(part)]
        for name, value in stored(fit).items()
        if name not in (*CLUSTER_NUMBERS, "feature_names_in_", "used_columns_")
        and not _is_numbering(value)
    }
    if table is not None or hasattr(fit, "labels_"):
        n = len(fit.labels_ if table is None else table)
    else:
        n = max((_length(part) for parts in sized.values() for part in parts), default=0)
    d = getattr(fit, "n_features_in_", None)
    forms = _forms(fit, table)

    def holds_rows(part: Any) -> bool:
        shape = getattr(part, "shape", (len(part),))
        if n >= _FEWEST_ROWS and n != d and n in shape:
            return True
        if len(shape) == 1 and isinstance(entry := next(iter(part)), str):
            return table is not None and entry in table.index and entry not in table.columns
        if len(shape) != 2 or np.asarray(part).dtype.kind not in "fiu":
            return False
        first = np.asarray(part)[0]
        return any(_has_row(values, first) for values in forms)

    return [name for name, parts in sized.items() if any(map(holds_rows, parts))]


def _is_numbering(value: Any) -> bool:
    """Whether it holds the rows' positions and nothing else, as the order of a tree does."""
    if isinstance(value, pd.Index):
        return value.name is NUMBERED_ROWS or is_unnamed(value)
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind == "i"
        and (np.array_equal(np.sort(value), np.arange(len(value))))
    )


def _forms(fit: Any, table: pd.DataFrame | None) -> list[Any]:
    """The training values, as given and as the model sees them."""
    if table is None or not all(dtype.kind in "fiu" for dtype in table.dtypes):
        return []
    values = table.to_numpy(np.float64, na_value=np.nan)
    scaled = isinstance(fit, Estimator) and getattr(fit, "scale_", None) is not None
    return [values, fit.to_model_units(values)] if scaled else [values]


def _has_row(values: Any, row: Any) -> bool:
    if values.shape[1] != len(row) or not len(row):
        return False
    return bool((values[values[:, 0] == row[0]] == row).all(axis=1).any())


def _without_names(fit: Any, table: pd.DataFrame | None) -> Any:
    """A copy in which every pandas object on the rows' names is on row numbers."""
    names = None if table is None else table.index
    if names is None or names.name is NUMBERED_ROWS or is_unnamed(names):
        return copy.copy(fit)
    numbers = numbered_rows(len(names))
    columns = None if table is None else table.columns

    def renamed(value: Any) -> Any:
        if isinstance(value, pd.Index):
            return numbers if value.equals(names) and value is not columns else value
        if isinstance(value, pd.DataFrame | pd.Series) and value.index.equals(names):
            return value.set_axis(numbers)
        return value

    return _changed(fit, {name: _mapped(value, renamed) for name, value in vars(fit).items()})


def _sample(fit: Any, table: pd.DataFrame | None) -> Any:
    """A few rows in a form that ``predict`` accepts."""
    names, d = getattr(fit, "feature_names_in_", None), getattr(fit, "n_features_in_", None)
    if table is None:
        values = np.random.default_rng(0).normal(size=(_PROBE_ROWS, d or 1))
        return values if names is None else pd.DataFrame(values, columns=names)
    head = table.iloc[:_PROBE_ROWS]
    if names is None and d not in (None, head.shape[1]) and hasattr(fit, "used_columns_"):
        return head.set_axis(fit.used_columns_, axis=1).reindex(columns=range(d), fill_value=0.0)
    return head


def _answers(fit: Any, sample: Any) -> Iterator[Any]:
    """What the fit says about ``sample``, in a form that can be compared."""
    # The answers must repeat, and a shared stream of random numbers must not move on.
    seeds = {name: value or 1 for name, value in vars(fit).items() if name == "random_state"}
    for name in (name for name in TAKE_NEW_ROWS if hasattr(fit, name)):
        try:
            with warnings.catch_warnings(action="ignore"):
                answer = getattr(_changed(fit, copy.deepcopy(seeds)), name)(sample)
            found: Any = repr(np.asarray(answer).tolist())
        except Exception as error:  # The same refusal with and without the rows is no change.
            found = type(error)
        yield found


def _changed(fit: Any, changes: dict[str, Any]) -> Any:
    result = object.__new__(type(fit))
    vars(result).update(vars(fit), **changes)
    return result


def _length(value: Any) -> int:
    return len(value) if isinstance(value, _TABLES + _CONTAINERS) and _has_axes(value) else 0


def _has_axes(value: Any) -> bool:
    return bool(getattr(value, "ndim", 1))


def _parts(value: Any) -> Iterator[Any]:
    """``value``, and everything in its lists, tuples and dicts."""
    yield value
    if type(value) in _CONTAINERS:
        for each in value.values() if isinstance(value, dict) else value:
            yield from _parts(each)


def _mapped(value: Any, change: Any) -> Any:
    if type(value) is dict:
        return {key: _mapped(each, change) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(each, change) for each in value)
    return change(value)

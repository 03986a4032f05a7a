"""Weights, covariates and other columns that come with a table: as values, or by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.data import variables
from mixreg.data.inputs import as_frame, describe_row, sample_weights
from mixreg.errors import InputError


def split_off(X: Any, **extras: Any) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The columns to fit, and each of ``extras`` that is given as values or column names.

    A column of X that serves as an extra is not fitted.
    """
    frame, tables, taken = as_frame(X), {}, []
    for role, given in extras.items():
        if given is None:
            continue
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list | tuple) and _are_names(names, frame):
            if unknown := [name for name in names if name not in frame.columns]:
                raise InputError(f"{role} names {unknown[0]!r}, and the table has no such column.")
            given = frame[list(names)]
        tables[role] = table = variables.beside(given, frame.index, role)
        taken += [name for name in table if name in frame and frame[name].equals(table[name])]
    if len(set(taken)) == frame.shape[1]:
        raise InputError(f"No column is left as an item once {', '.join(tables)} are set aside.")
    return (frame.drop(columns=taken) if taken else frame), tables


def tables_of(index: pd.Index, **extras: Any) -> dict[str, pd.DataFrame]:
    """Each of ``extras`` that is given as values, with a row for each of ``index``."""
    given = {role: values for role, values in extras.items() if values is not None}
    return {role: variables.beside(values, index, role) for role, values in given.items()}


def as_categorical(
    frame: pd.DataFrame, tables: dict[str, pd.DataFrame], names: list[Any]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The columns to fit and the extras, with the named columns as categories."""
    every = [frame, *tables.values()]
    if unknown := [name for name in names if not any(name in each for each in every)]:
        raise InputError(f"categorical names {unknown[0]!r}, which is no column in use.")
    frame, *others = (each.astype({n: "category" for n in names if n in each}) for each in every)
    return frame, dict(zip(tables, others, strict=True))


def one_column(tables: dict[str, pd.DataFrame], role: str) -> pd.Series:
    """The extra that must be a single column."""
    if tables[role].shape[1] != 1:
        raise InputError(f"{role} must be one column, not {tables[role].shape[1]}.")
    return tables[role].iloc[:, 0]


def complete_column(tables: dict[str, pd.DataFrame], role: str) -> pd.Series:
    """`one_column`, which must have no gap."""
    column = one_column(tables, role)
    if not (present := variables.present(tables[role])).all():
        row = describe_row(column.index, int(present.argmin()))
        raise InputError(
            f"{role} is {column.name!r}, which is empty in {row}. Fill it, or drop the row."
        )
    return column


def sampling_units(tables: dict[str, pd.DataFrame]) -> tuple[Ints | None, Ints | None]:
    """Each row's unit, and each unit's stratum, from ``psu`` and ``strata``. A unit's name need
    only be unique in its stratum. Without ``psu``, each row is a unit."""
    given = {role: complete_column(tables, role) for role in ("strata", "psu") if role in tables}
    if not given:
        return None, None
    n = len(next(iter(given.values())))
    strata, names = pd.factorize(given.get("strata", pd.Series(0, range(n))))
    within = pd.factorize(given["psu"])[0] if "psu" in given else np.arange(n)
    _, firsts, units = np.unique(strata * n + within, return_index=True, return_inverse=True)
    if (sizes := np.bincount(strata[firsts])).min() < 2:
        which = f"Stratum {names[int(sizes.argmin())]}" if "strata" in given else "The sample"
        raise InputError(
            f"{which} has one primary sampling unit, so its variance cannot be estimated. Check "
            "psu, or merge the stratum with a similar one."
        )
    return units, strata[firsts]


def row_weights(tables: dict[str, pd.DataFrame], n_rows: int) -> Floats:
    """The checked ``sample_weight``, or ones."""
    if "sample_weight" not in tables:
        return np.ones(n_rows)
    return sample_weights(variables.measurements(one_column(tables, "sample_weight")), n_rows)


def _are_names(values: Sequence[Any], frame: pd.DataFrame) -> bool:
    if not all(isinstance(value, str) for value in values):
        return False
    return len(values) != len(frame) or set(values) <= set(frame.columns)

"""Weights, covariates and other columns that come with a table: as values, or by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.data import variables
from mixreg.data.inputs import as_frame, sample_weights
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


def row_weights(tables: dict[str, pd.DataFrame], n_rows: int) -> Floats:
    """The checked ``sample_weight``, or ones."""
    if "sample_weight" not in tables:
        return np.ones(n_rows)
    return sample_weights(variables.measurements(one_column(tables, "sample_weight")), n_rows)


def _are_names(values: Sequence[Any], frame: pd.DataFrame) -> bool:
    if not all(isinstance(value, str) for value in values):
        return False
    return len(values) != len(frame) or set(values) <= set(frame.columns)

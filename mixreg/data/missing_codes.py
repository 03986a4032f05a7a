"""Numbers that stand for a missing value: -999 and its kin, and R's integer NA."""

import math
import os
import re
from collections import Counter
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.errors import InputError

R_INTEGER_NA = -(2.0**31)
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 11) for part in range(4)]
# 9 and 9.9 are too often real.
_SIGNED = [R_INTEGER_NA, *(-code for code in _NINES), *(code for code in _NINES if code >= 99)]
# Surveys tell refusals from other gaps: beside 99 by 98, 97, 88 or 77.
_LEADS = {code: code for code in _SIGNED} | {
    math.copysign(kin, code): code
    for code in _SIGNED[1:]
    for kin in (abs(code) - 1, abs(code) - 2, abs(code) // 9 * 8, abs(code) // 9 * 7)
    if code.is_integer() and kin > 7
}
_CODES = np.sort(list(_LEADS))
_MONEY = re.compile(r"price|cost|fee|fare|amount|[$€£¥]", re.I)
_FAR = 5
"""A code is this many ranges above the rest of its column, or one range below it."""
_SWITCH = "MIXREG_KEEP_MISSING_CODES"  # In the environment, so that it reaches worker processes.


def keep_missing_codes(keep: bool = True) -> ExitStack:
    """Take numbers such as -999 as given, in every estimator and in `read_table`.

    Parameters
    ----------
    keep : bool
        False restores the default.

    Returns
    -------
    context manager
        The setting lasts for the program, or in a ``with`` statement for that block.
    """
    block = ExitStack()
    block.callback(os.environ.__setitem__, _SWITCH, os.environ.get(_SWITCH, ""))
    os.environ[_SWITCH] = "1" if keep else ""
    return block


def codes_in(values: Floats, ranges: Floats, names: pd.Index) -> dict[Any, list[float]]:
    """The codes in each column that has any. Only one whose range ends at a code can."""
    suspects = np.flatnonzero(_are_codes(ranges).any(axis=0))
    return _codes({names[j]: values[:, j] for j in suspects.tolist()}, least_cells=2)


def codes_in_frame(frame: pd.DataFrame, least_cells: int = 2) -> dict[Any, list[float]]:
    """The same, for a table whose columns need not be numbers."""
    kinds = [dtype.kind for dtype in frame.dtypes.tolist()]
    if {*kinds} <= {"i", "u"}:
        answers = frame.to_numpy()  # The usual table of answers takes one quick look.
        if answers.dtype != object and answers.size and -9 < answers.min() <= answers.max() < 99:
            return {}
    numbers = frame.loc[:, [kind in "iuf" for kind in kinds]]
    ends = [end.to_numpy(float, na_value=np.nan) for end in (numbers.min(), numbers.max())]
    suspects = numbers.iloc[:, np.flatnonzero(_are_codes(np.array(ends)).any(axis=0))].items()
    columns = {name: column.to_numpy(float, na_value=np.nan) for name, column in suspects}
    return _codes(columns, least_cells)


def refuse_codes(found: dict[Any, list[float]]) -> None:
    """Raise if any were ``found``."""
    for name, codes in found.items():
        code = max(codes, key=abs)
        kind = "R's integer NA" if code == R_INTEGER_NA else "a code for a missing value"
        raise InputError(
            f"Column {name!r} holds {code:.15g}, far from its "
            f"other values, which looks like {kind}. Make it a gap, with mixreg.read_table or "
            f"table.replace({code:.15g}, float('nan')). If it is a real value, call "
            "mixreg.keep_missing_codes() first."
        )


def _are_codes(values: Floats) -> Bools:
    return np.asarray(_CODES.take(_CODES.searchsorted(values), mode="clip") == values)


def _codes(suspects: dict[Any, Floats], least_cells: int) -> dict[Any, list[float]]:
    """A code counts if enough cells hold it far out; then also where it or its kin are nearer."""
    if not suspects or os.environ.get(_SWITCH):
        return {}
    outside: dict[Any, list[float]] = {}
    far_cells = Counter({R_INTEGER_NA: least_cells})
    for name, column in suspects.items():
        values, counts = np.unique(column, return_counts=True)
        is_code = _are_codes(values)
        rest = values[~is_code & np.isfinite(values)]
        # Prices end in 9, and vary by factors.
        ends_in_9 = sum(f"{value:.15g}".endswith("9") for value in rest[:100]) > len(rest[:100]) / 2
        leeway = 100 if ends_in_9 else 10 if _MONEY.search(str(name)) else 1
        for code, count in zip(values[is_code].tolist(), counts[is_code].tolist(), strict=True):
            if (ranges := _ranges_outside(code, rest) / (leeway if code > 0 else 1)) > 1:
                outside.setdefault(name, []).append(code)
                far_cells[code] += count if code < 0 or ranges > _FAR else 0
    found = {
        n: [c for c in each if far_cells[_LEADS[c]] >= least_cells] for n, each in outside.items()
    }
    return {name: codes for name, codes in found.items() if codes}


def _ranges_outside(code: float, rest: Floats) -> float:
    """How far a code is from a column's other values, which are sorted and distinct."""
    if code == R_INTEGER_NA:
        return np.inf
    if code < 0 and len(rest) and rest[0] >= 0:
        # The only negative value is far, unless it is just the next in a row of small numbers.
        is_next = len(rest) > 2 and rest[-1] < 100 and rest[0] < -code < 2 * np.diff(rest).mean()
        return 0.0 if is_next else np.inf
    if len(rest) < 2:
        return 0.0
    return float(max(rest[0] - code, code - rest[-1]) / (rest[-1] - rest[0]))

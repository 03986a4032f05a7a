"""Numbers that stand for a missing value: -999 and its kin, and R's integer NA."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.errors import InputError

R_INTEGER_NA = -(2.0**31)
# 9 and 9.9 are too often real, and so is 99.9 among percentages.
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 11) for part in range(4)]
_CODES = np.sort([R_INTEGER_NA, *(-code for code in _NINES), *(c for c in _NINES if c >= 99)])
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


def codes_in(values: Floats, ranges: Floats) -> dict[int, list[float]]:
    """The codes in each column that has any. Only one whose range ends at a code can."""
    suspects = np.flatnonzero(_are_codes(ranges).any(axis=0))
    return _codes(suspects.tolist(), lambda j: values[:, j])


def codes_in_frame(frame: pd.DataFrame) -> dict[Any, list[float]]:
    """The same by name, for a table whose columns need not be numbers."""
    if all(kind.kind in "iu" for kind in set(frame.dtypes.tolist())):
        answers = frame.to_numpy()  # The usual table of answers takes one quick look.
        if answers.dtype != object and answers.size and -9 < answers.min() <= answers.max() < 99:
            return {}
    numbers = frame.select_dtypes(["integer", np.floating])
    ranges = np.array(
        [end.to_numpy(float, na_value=np.nan) for end in (numbers.min(), numbers.max())]
    )
    suspects = numbers.columns[np.flatnonzero(_are_codes(ranges).any(axis=0))]
    return _codes(list(suspects), lambda name: numbers[name].to_numpy(float, na_value=np.nan))


def refuse_codes(found: dict[Any, list[float]], names: Any = None) -> None:
    """Raise if any were ``found``: by column name, or by position among the ``names``."""
    for key, (code, *_) in found.items():
        kind = "R's integer NA" if code == R_INTEGER_NA else "a code for a missing value"
        raise InputError(
            f"Column {key if names is None else names[key]!r} holds {code:.15g}, far from its "
            f"other values, which looks like {kind}. Make it a gap, with mixreg.read_table or "
            f"table.replace({code:.15g}, float('nan')). If it is a real value, call "
            "mixreg.keep_missing_codes() first."
        )


def _are_codes(values: Floats) -> Bools:
    return np.asarray(_CODES.take(_CODES.searchsorted(values), mode="clip") == values)


def _codes(suspects: list[Any], column_of: Callable[[Any], Floats]) -> dict[Any, list[float]]:
    """A code counts if it is far out in two cells of the table; then also where it is nearer."""
    if not suspects or os.environ.get(_SWITCH):
        return {}
    outside: dict[Any, list[float]] = {}
    far_cells = Counter({R_INTEGER_NA: 2})
    for key in suspects:
        values, counts = np.unique(column_of(key), return_counts=True)
        is_code = _are_codes(values)
        rest = values[~is_code & np.isfinite(values)]
        for code, count in zip(values[is_code].tolist(), counts[is_code].tolist(), strict=True):
            if (ranges := _ranges_outside(code, rest)) > 1:
                outside.setdefault(key, []).append(code)
                far_cells[code] += count if code < 0 or ranges > _FAR else 0
    found = {key: [c for c in codes if far_cells[c] > 1] for key, codes in outside.items()}
    return {key: codes for key, codes in found.items() if codes}


def _ranges_outside(code: float, rest: Floats) -> float:
    """How far a code is from a column's other values, which are sorted and distinct."""
    if code == R_INTEGER_NA or (code < 0 and len(rest) and rest[0] >= 0):
        return np.inf
    if len(rest) < 2:
        return 0.0
    if code > 0 and np.mean([f"{value:.15g}".endswith("9") for value in rest[:100]]) >= 0.5:
        return 0.0  # Prices end in 9.
    return float(max(rest[0] - code, code - rest[-1]) / (rest[-1] - rest[0]))

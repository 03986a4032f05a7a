"""Numbers that stand for a missing value: -999 and its kin, and R's integer NA."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.errors import InputError

R_INTEGER_NA = -(2.0**31)
# 9 and 9.9 are too often real, and so is 99.9 among percentages.
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 11) for part in range(4)]
_CODES = frozenset([R_INTEGER_NA, *(-code for code in _NINES), *(c for c in _NINES if c >= 99)])
_FAR = 5
"""A code is this many ranges above the rest of its column, or one range below it."""
_SWITCH = "MIXREG_KEEP_MISSING_CODES"  # In the environment, so that it reaches worker processes.
_STRIP = 64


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


def codes_in(values: Floats) -> dict[int, list[float]]:
    """The codes in each column of an array that has any."""
    if os.environ.get(_SWITCH):
        return {}
    # NumPy reduces long rows many times faster than short ones.
    whole = len(values) - len(values) % _STRIP
    parts = [values[whole:]]
    if whole:
        strips = values[:whole].reshape(-1, _STRIP * values.shape[1])
        parts += [end.reduce(strips).reshape(_STRIP, -1) for end in (np.fmin, np.fmax)]
    ends = np.concatenate(parts)
    pairs = zip(np.fmin.reduce(ends).tolist(), np.fmax.reduce(ends).tolist(), strict=True)
    suspects = [j for j, pair in enumerate(pairs) if not _CODES.isdisjoint(pair)]
    return _codes(suspects, lambda j: values[:, j])


def codes_in_frame(frame: pd.DataFrame) -> dict[Any, list[float]]:
    """The codes in each numeric column that has any."""
    if os.environ.get(_SWITCH):
        return {}
    numbers = frame.select_dtypes(["integer", np.floating])
    ends = zip(numbers.columns, numbers.min().tolist(), numbers.max().tolist(), strict=True)
    suspects = [name for name, *pair in ends if not _CODES.isdisjoint(pair)]
    return _codes(suspects, lambda name: numbers[name].to_numpy(np.float64, na_value=np.nan))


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


def _codes(suspects: list[Any], column_of: Callable[[Any], Floats]) -> dict[Any, list[float]]:
    """A code counts if it is far out in two cells of the table; then also where it is nearer."""
    outside: dict[Any, list[float]] = {}
    far_cells = Counter({R_INTEGER_NA: 2})
    for key in suspects:
        values, counts = np.unique(column_of(key), return_counts=True)
        is_code = np.isin(values, list(_CODES))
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

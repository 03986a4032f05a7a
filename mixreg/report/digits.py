"""Numbers as a paper prints them: to the digits that the data support."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats

_P_VALUE = re.compile(r"p|p_holm|p.value|\w+_p")
_CRITERION = re.compile(
    r"loglik|Log-likelihood|\b(SAB|CA|A|B)IC\b|\bICL\b|^(LR|G2|X2|Wald|adjusted|behind)$"
)
_SHARE = re.compile(
    r"share|proportion|probabilit|posterior|prior|entropy|sensitivity|specificity|separat|"
    r"silhouette|stability|explained|smallest|\brand\b|correlation|agreement|error rate",
    re.IGNORECASE,
)
_CENTRES = re.compile(r"mean|deviation|medoid|\bmodes?\b|centre", re.IGNORECASE)
_WITH_SE = ("estimate", "share", "mean", "se", "lower", "upper")
_IN_FORMULAS, _MOST_DIGITS = 5, 9


def written(value: Any, about: str = "", decimals: int | None = None) -> str:
    """One number, by the heading that says what it is ``about``, or to these ``decimals``."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, int):
        decimals = 0
    elif not isinstance(value, float) or math.isinf(value):
        return str(value)
    elif _P_VALUE.fullmatch(about) and 0 <= value <= 1:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    elif decimals is not None:
        pass
    elif _CRITERION.search(about):
        decimals = 2
    elif _SHARE.search(about) and abs(value) <= 1:
        decimals = 3
    else:
        decimals = 0 if float(value).is_integer() else max(0, _decimals(value, 3))
    if decimals > 7 or abs(value) >= 1e15:
        digits = 3 if abs(value) >= 1e15 else decimals - _decimals(value, 1) + 1
        return f"{value:.{max(digits - 1, 0)}e}" if value else "0"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) > 9999 else str(value)  # Four digits may be a year.
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"


def written_table(
    title: str, table: pd.DataFrame, errors: pd.DataFrame | None, of_means: Mapping[Any, float]
) -> list[list[str]]:
    """The cells of ``table`` as text, by column, with any standard ``errors`` in brackets.

    ``of_means`` has the standard error of each variable's mean, for tables of centres and spreads.
    """
    values = _numbers(table)
    known = _errors(title, table, of_means) if errors is None else _numbers(errors)
    usable = (known > 0) & np.isfinite(known) & np.isfinite(values)
    has_own_errors = errors is not None or "se" in table or "lower" in table
    # Shares are compared down a column, so they all have the decimals of a typical one.
    typical = np.quantile(known[usable], 0.75) if usable.any() else 0.01
    of_shares = int(np.clip(_decimals(typical, 2), 2, 4))
    # A reader computes with a formula's terms, which may nearly cancel.
    digits = _IN_FORMULAS if table.index.tolist()[-1:] == ["(constant)"] else 3
    columns: list[list[str]] = [[] for _ in table.columns]
    for j, (heading, column) in enumerate(table.items()):
        about, held = str(heading), _decimals_held(values[:, j])
        says_share = _SHARE.search(f"{title} {about}") or "share" in table.columns
        shares = says_share and not (np.abs(values[:, j]) > 1).any()
        for i, value in enumerate(column.array):
            number, error, decimals, of_error = values[i, j], known[i, j], None, None
            if shares:
                decimals = of_error = 2 if held == 2 and errors is None else of_shares
            elif usable[i, j] and has_own_errors:
                decimals, of_error = _supported(number, error), _supported(error, error)
            elif usable[i, j]:
                decimals = int(min(_of_centre(number, error), held))
            elif number and math.isfinite(number):
                usual = 2 if _CRITERION.search(about) else _decimals(number, digits)
                decimals = int(max(0, min(usual, held)))
            text = written(value, about, decimals)
            bracket = "" if errors is None or not text else written(error, "", of_error)
            columns[j].append(f"{text} ({bracket})" if bracket else text)
    return columns


def _errors(title: str, table: pd.DataFrame, of_means: Mapping[Any, float]) -> Floats:
    """The standard error that goes with each cell, or NaN."""
    errors = np.full(table.shape, np.nan)
    if table.columns.tolist().count("se") == 1:
        errors[:, table.columns.isin(_WITH_SE)] = _numbers(table[["se"]])
    elif {"lower", "upper"} <= set(table.columns):
        # An odds ratio's interval is lopsided, so its lower end also keeps three digits.
        parts = table.columns.isin((*_WITH_SE, "odds_ratio"))
        quarter = np.diff(_numbers(table[["lower", "upper"]])) / 4
        errors[:, parts] = np.minimum(quarter, np.abs(_numbers(table.loc[:, parts])) / 10)
    elif _CENTRES.search(title):
        down, across = (np.array([of_means.get(n, np.nan) for n in axis]) for axis in table.axes)
        errors[:] = across if np.isnan(down).all() else down[:, None]
    return errors


def _supported(value: float, error: float) -> int:
    """The decimals that reach the second digit of ``error``, as far as ``value`` has them."""
    # A summary may have rounded it to four decimals or five digits, and zeros must not be made up.
    written_out = -int(Decimal(repr(float(value))).as_tuple().exponent)
    held = max(written_out, min(4, _decimals(value, 5)))
    return min(_decimals(error, 2), held, _decimals(value or error, _MOST_DIGITS))


def _of_centre(value: float, error: float) -> int:
    """``error`` is that of the variable's mean, so a value in other units may need two more."""
    decimals = _decimals(error, 2)
    return max(0, decimals, min(_decimals(value, 2), decimals + 2) if value else 0)


def _decimals(value: float, digits: int) -> int:
    """The decimals that show so many significant digits."""
    return digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2])


def _decimals_held(column: Floats) -> float:
    """The decimals of a column of whole or rounded numbers. More would be made-up zeros."""
    finite = column[np.abs(column) < 1e15]
    tried = range(4 if len(finite) > 2 else 1)  # One or two numbers may end in 0 by chance.
    return next((n for n in tried if (finite.round(n) == finite).all()), math.inf)


def _numbers(table: pd.DataFrame) -> Floats:
    """The floats, and NaN for any other cell."""
    cells = [cell if isinstance(cell, float) else np.nan for cell in table.to_numpy(object).flat]
    return np.reshape(cells, table.shape)

"""Rows that sum up the others, and are not data."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.tables.grid import Grid, is_among, matches
from mixreg.tables.numerals import is_number

_TOTAL = (
    r"(?i:.*(?:\b(?:sub)?totals?|summe|gesamt)\b.*|(?:column )?sum(?: \w+)?:?|totale|totaal)"
    "|合計|总计"
)
_MEAN = re.compile(r"(grand |column )?(mean|average)( \w+)?:?", re.I)
_STATISTIC = re.compile(
    r"(n|count|median|min(imum)?|max(imum)?|range|var(iance)?|s\.?d\.?|sem?|%? ?(cv|rsd) ?%?"
    r"|(st|std|standard)[. ]*(dev(iation)?|err(or)?)?\.?):?",
    re.I,
)
_ROUNDING = 5e-3


def summary_rows(body: Grid, frame: pd.DataFrame, in_use: list[int]) -> tuple[Bools, Bools]:
    """The rows to leave out, and those that are called totals but add nothing up."""
    called = np.zeros(len(body), bool)
    for j, kind in zip(in_use[:2], frame.dtypes, strict=False):
        if kind.kind == "O":
            called |= matches(body.table[j], _TOTAL)
    called &= called.sum() <= len(body) / 2
    block, has_mean = _closing_block(body, called)
    left_out = block & ~called & has_mean
    numbers = frame if called.any() or block.any() else frame.select_dtypes("number")
    # One of the rows may be a firm called Total, above the real total.
    for totals in (called, called & block):
        if totals.any() and _add_up(body, [*_numbers(numbers)], totals, ~totals & ~block):
            return totals | block, np.zeros(len(body), bool)
    left_out[-1] |= _ends_with_sums(numbers)
    return left_out, called & ~left_out & (called.sum() < 3)


def _numbers(frame: pd.DataFrame) -> Iterator[Floats]:
    columns = (column for _, column in frame.items() if column.dtype.kind in "ifO")
    numeric = (pd.to_numeric(column, errors="coerce") for column in columns)
    return (np.asarray(column, np.float64) for column in numeric)


def _closing_block(body: Grid, called: Bools) -> tuple[Bools, bool]:
    """The last rows, if they are a total or a mean with other statistics; and if a mean is."""
    labels = []
    for row in range(len(body) - 1, max(1, len(body) - 13), -1):
        column = next(each for each in body.table.itercolumns() if each[row].as_py())
        label = column[row].as_py()
        is_statistic = _MEAN.fullmatch(label) or _STATISTIC.fullmatch(label)
        if not called[row] and not (is_statistic and is_among(column, [label]).sum() == 1):
            break
        labels.append("total" if called[row] else "mean" if _MEAN.fullmatch(label) else "")
    # Just one other label above them may be a name: Max, or SD for South Dakota.
    n_rows = len(labels) - (any(labels[-2:]) and not labels[-1]) if any(labels) else 0
    return np.arange(len(body)) >= len(body) - n_rows, "mean" in labels


def _add_up(body: Grid, numbers: list[Floats], totals: Bools, others: Bools) -> bool:
    """Whether each adds up the rows before it, those after it or all, in one column at least.

    The other columns may hold rates. A sum of under two parts is no evidence.
    """
    edges = np.r_[0, np.flatnonzero(totals), len(body) - 1]
    for values in numbers:
        parts, own = np.nan_to_num(values * others), values[totals]
        sums, counts = (np.diff(np.r_[0, each.cumsum()[edges[1:]]]) for each in (parts, parts != 0))
        options = [(sums[:-1], counts[:-1]), (sums[1:], counts[1:]), (sums.sum(), counts.sum())]
        fits = [np.isclose(own, each, _ROUNDING) & (own != 0) for each, _ in options]
        several = [fit & (count > 1) for fit, (_, count) in zip(fits, options, strict=True)]
        if np.any(fits, axis=0).all() and np.any(several, axis=0).mean() >= 1 / 2:
            return True
    # Below columns of words, a total counts them.
    cells = [cell for cell in body.row(int(totals.argmax())) if cell]
    has_numbers = any(np.isfinite(values[others]).any() for values in numbers)
    counts_words = len(cells) == 1 or (not has_numbers and all(map(is_number, cells[1:])))
    return counts_words and totals.sum() == 1


def _ends_with_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row, with no label to say so, adds up the others."""
    exceeds = []
    for values in _numbers(frame) if len(frame) > 4 else ():
        if np.isnan(last := values[-1]):
            continue
        if not (last and np.isclose(np.nansum(values[:-1]), last, rtol=1e-6)):
            return False
        exceeds.append(abs(last) > np.fmax.reduce(np.abs(values[:-1])))
    return len(exceeds) > 1 and any(exceeds)

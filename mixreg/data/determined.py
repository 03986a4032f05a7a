"""Columns that the others determine, such as a total, or the last of some shares of 100."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.data.sampling import sample_rows

_MOST_ROWS, _MOST_COLUMNS = 2000, 300
_SPARE_ROWS = 10
_FAR = 100  # In interquartile ranges. Beside such a row, any two columns look proportional.
_EXACT = 1e-12  # Of a column's variance. Single precision leaves less.
_MOST_UNEXPLAINED = 0.05


def determined_columns(values: Floats) -> list[int]:
    """The columns that are linear in the rest, but for the rounding of the columns involved.

    Of a sum and its parts, the sum is named; otherwise the last column. Those with two values
    are not looked at, since any well-separated groups would determine them.
    """
    if not 1 < values.shape[1] <= _MOST_COLUMNS:
        return []
    rows = values[sample_rows(len(values), _MOST_ROWS)]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < (least := values.shape[1] + _SPARE_ROWS):
        return []
    low, high = np.sort(rows, axis=0)[[len(rows) // 4, 3 * len(rows) // 4]]
    reach = np.where(low < high, _FAR * (high - low), np.inf)
    rows = rows[((rows > low - reach) & (rows < high + reach)).all(axis=1)]
    if len(rows) < least:
        return []
    gaps = np.diff(ordered := np.sort(rows, axis=0), axis=0)
    differs = gaps > 1e-14 * np.abs(ordered[1:])
    columns = np.flatnonzero(differs.sum(axis=0) > 1)
    spreads, steps = rows.std(axis=0)[columns], np.where(differs, gaps, np.inf).min(axis=0)[columns]
    scores = (rows - rows.mean(axis=0))[:, columns] / (spreads * np.sqrt(len(rows)))
    found = _dependent(np.asarray(np.linalg.qr(scores, mode="r")), np.square(steps / spreads) / 12)
    return sorted(columns[found].tolist())


def _dependent(root: Floats, rounding: Floats) -> Ints:
    """From a triangular root of the correlations, and rounding's share of each variance."""
    kept: list[int] = []
    for j in range(len(rounding)):
        kept.append(j)
        if root[j, j] ** 2 > 0.5 and len(kept) > j:
            continue
        # Σ aₖ zₖ is as near 0 as it can be, with a = -1 for this column.
        terms = np.append(np.linalg.lstsq(root[:, kept[:-1]], root[:, j])[0], -1.0)
        left = np.square(root[:, kept] @ terms).sum()
        if left > 1.5 * np.square(terms) @ rounding[kept] + _EXACT:
            continue
        opposed = np.flatnonzero(terms > 0.05 * np.abs(terms).max())
        is_sum = len(opposed) == 1 and (terms < -0.05 * np.abs(terms).max()).sum() > 1
        place = opposed[0] if is_sum else len(kept) - 1
        if left < _MOST_UNEXPLAINED * np.square(terms).max():
            del kept[place]
    return np.setdiff1d(np.arange(len(rounding)), kept)

"""Finds a column whose units, and not its content, would decide the distances between rows."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.data.sampling import sample_rows

_MOST_ROWS = 20_000
_SHARE = 0.9
_RATIO = 5
_NUMBERED = re.compile(r"(\D*)(\d+(?:[.,]\d+)?)(\D*)")
_AXIS = re.compile(
    r"(pca?|pco?a|comp(onent)?|dim|emb(edding)?|svd|mds|umap|t-?sne|pixel|px)[\W_]*", re.I
)
_ITEM = re.compile(r"(q|v|var|item)[\W_]*", re.I)
_LONG_SERIES = 64


@dataclass(frozen=True)
class Dominant:
    """The widest column, and its standard deviation over that of a typical other column."""

    name: object
    ratio: float

    def __str__(self) -> str:
        return f"{self.name} varies {self.ratio:,.0f} times as much as a typical other column"

    def caution(self) -> str:
        """For a result that rests on the raw values."""
        return (
            f"{self}, so it decides this result. If their units differ, "
            "use standardize=True (--standardize)."
        )

    def note(self) -> str:
        """For a result that was standardised on this account."""
        return (
            f"{self}, and would decide the result, so the columns were standardised. "
            "--no-standardize (standardize=False) keeps their units."
        )


def dominant_column(frame: pd.DataFrame) -> Dominant | None:
    """The widest of up to three columns that hold 90% of the variance, if it is five times as
    wide as the median of the others, and the columns may be in different units."""
    if frame.shape[1] < 2 or any(dtype.kind not in "biuf" for dtype in frame.dtypes):
        return None
    numbers = frame.iloc[sample_rows(len(frame), _MOST_ROWS)].astype(np.float64)
    with np.errstate(all="ignore"):
        spreads = numbers.std().to_numpy()
    order = np.argsort(-spreads)[: np.count_nonzero(spreads > 0)]
    if len(order) < 2 or not np.isfinite(spreads[order[0]]):
        return None
    variances = np.cumsum((spreads[order] / spreads[order[0]]) ** 2)
    n_wide = int(variances.searchsorted(_SHARE * variances[-1])) + 1
    # More columns than that still decide, if a third of all are 20 times narrower than any of them.
    drops = np.flatnonzero(spreads[order[:-1]] > 20 * spreads[order[1:]]) + 1
    if n_wide > 3 and len(drops) and drops[0] <= 2 * len(order) / 3:
        n_wide = int(drops[0])
    elif n_wide > min(3, len(order) - 1):
        return None
    widest, typical = numbers.iloc[:, order[0]], float(np.median(spreads[order[n_wide:]]))
    ratio = spreads[order[0]] / typical
    if ratio < _RATIO or _share_a_unit(numbers, spreads):
        return None
    if 1 / 2 < _spread_within_groups(np.sort(widest.dropna()), typical) / typical < 2:
        return None
    return Dominant(widest.name, float(ratio))


def _share_a_unit(numbers: pd.DataFrame, spreads: Floats) -> bool:
    """Spectra, pixels and embeddings are numbered series, or are principal components."""
    found = [match for name in numbers.columns if (match := _NUMBERED.fullmatch(str(name)))]
    if len(found) == numbers.shape[1] and len({each.group(1, 3) for each in found}) == 1:
        # V1, V2, ... may be anything, unless there are very many.
        is_placed = min(float(each[2].replace(",", ".")) for each in found) >= 100
        is_placed &= not _ITEM.fullmatch(stem := found[0][1])
        if is_placed or len(found) >= _LONG_SERIES or _AXIS.fullmatch(stem):
            return True
    if not ((np.diff(spreads) < 0).all() and (numbers.mean().abs() < spreads / 100).all()):
        return False
    return bool((np.abs(np.triu(numbers.iloc[:, :10].corr(), 1)) < 0.01).all())


def _spread_within_groups(values: Floats, typical: float) -> float:
    """Of sorted values, cut at their widest gaps. Groups that are far apart also make a column
    wide, but each of them is then about as wide as the other columns."""
    steps = np.diff(values)
    widest = np.argsort(-steps)[: min(20, max(1, len(values) // 10))]
    groups = np.split(values, np.sort(widest[steps[widest] > typical]) + 1)
    return float(np.sqrt(sum(len(group) * group.var() for group in groups) / len(values)))

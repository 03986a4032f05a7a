"""Trees in memory that grows with n, not n².

A linkage's ``without_matrix(rows, counts, give_up_on_ties)`` is given distinct `Rows` and the
number of copies of each. It returns their `Merges`, or None if it does not suit the metric or
gives up. Without ties a tree is unique, so it is R's.
"""

from dataclasses import replace

import numpy as np

from mixreg import Linkage
from mixreg.arrays import Floats, Ints
from mixreg.references import resolve
from mixreg_hclust.distances import Rows
from mixreg_hclust.tree import TIE, Merges


def merges_without_matrix(rows: Rows, linkage: Linkage, give_up_on_ties: bool) -> Merges | None:
    """Join identical rows in R's order, and leave the rest to the linkage's own route."""
    if linkage.without_matrix is None or rows.sweep is None:
        return None
    originals = _originals(rows.values)
    is_copy = originals != np.arange(len(originals))
    distinct, copies = np.flatnonzero(~is_copy), np.flatnonzero(is_copy)
    if len(distinct) < 2:
        return None
    counts = np.bincount(originals)[distinct].astype(np.float64)
    merges: Merges | None = resolve(linkage.without_matrix)(
        rows.take(distinct), counts, give_up_on_ties
    )
    if merges is None or (give_up_on_ties and not merges.ties_as_in_r):
        return None
    copies = copies[originals[copies].argsort(kind="stable")]
    return replace(
        merges,
        pairs=np.vstack([np.column_stack([originals[copies], copies]), distinct[merges.pairs]]),
        heights=np.concatenate([np.zeros(len(copies)), merges.heights]),
    )


def by_height(pairs: Ints, heights: Floats, tolerance: float = TIE, n_tied: int = 0) -> Merges:
    """Merges that were found in any order. A height that repeats is a tie, and so is 0."""
    rising = heights.argsort(kind="stable")
    heights = heights[rising]
    n_tied = max(n_tied, n_repeats(heights, tolerance))
    return Merges(np.ascontiguousarray(pairs[rising]), heights, n_tied, ties_as_in_r=not n_tied)


def n_repeats(rising: Floats, tolerance: float) -> int:
    return int((np.diff(rising, prepend=0.0) <= tolerance * rising).sum())


def _originals(values: Floats) -> Ints:
    """For each row, the first row that equals it."""
    if len(np.unique(values[:, 0])) == len(values):
        return np.arange(len(values))
    whole_rows = (values + 0.0).view(f"V{values.shape[1] * values.itemsize}")[:, 0]  # −0 becomes 0.
    _, firsts, groups = np.unique(whole_rows, return_index=True, return_inverse=True)
    return np.asarray(firsts[groups])

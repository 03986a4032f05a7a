"""Identical rows merge first, at height 0, so a large tree is built on the distinct rows alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg_hclust.distances import Rows
from mixreg_hclust.tree import Merges


def copies_first(rows: Rows, route: Callable[[Rows, Floats], Merges | None]) -> Merges | None:
    """The merges of copies in R's order, then ``route(distinct rows, the count of each)``."""
    originals = _originals(rows.values)
    is_copy = originals != np.arange(len(originals))
    distinct, copies = np.flatnonzero(~is_copy), np.flatnonzero(is_copy)
    counts = np.bincount(originals)[distinct].astype(np.float64)
    merges = route(rows.take(distinct), counts) if len(distinct) > 1 else None
    if merges is None:
        return None
    copies = copies[originals[copies].argsort(kind="stable")]
    return replace(
        merges,
        pairs=np.vstack([np.column_stack([originals[copies], copies]), distinct[merges.pairs]]),
        heights=np.concatenate([np.zeros(len(copies)), merges.heights]),
    )


def _originals(values: Floats) -> Ints:
    """For each row, the first row that equals it."""
    if len(np.unique(values[:, 0])) == len(values):
        return np.arange(len(values))
    whole_rows = (values + 0.0).view(f"V{values.shape[1] * values.itemsize}")[:, 0]  # −0 becomes 0.
    _, firsts, groups = np.unique(whole_rows, return_index=True, return_inverse=True)
    return np.asarray(firsts[groups])

"""Cutting a tree into k clusters, or at a height."""

import math
from numbers import Real
from typing import Any

import numpy as np

from mixreg import InputError
from mixreg.arrays import Floats, Ints
from mixreg.settings import one_or_several, whole_numbers
from mixreg_hclust.tree.coding import n_inversions


def cut_labels(order: Ints, closers: Ints, k: int) -> Ints:
    """The k clusters that remain after n − k merges, numbered from 0 as they first appear."""
    opens = np.concatenate([[True], closers >= len(order) - k])
    first_members = np.minimum.reduceat(order, np.flatnonzero(opens))
    labels = np.empty_like(order)
    labels[order] = first_members.argsort().argsort()[opens.cumsum() - 1]
    return labels


def cluster_counts(merge_heights: Floats, k: Any, height: Any) -> dict[Any, int]:
    """The number of clusters for each value of ``height``, or else of ``k``."""
    n = len(merge_heights) + 1
    if height is None:
        return {count: count for count in checked_counts("k", k, n)}
    if n_inversions(merge_heights):
        raise InputError(
            "This tree has inversions (a merge lower than the one before), so a height does "
            "not define a cut. Give the number of clusters instead."
        )
    rising = np.maximum.accumulate(merge_heights)
    return {h: n - int(rising.searchsorted(h, "right")) for h in checked_heights(height)}


def checked_counts(name: str, value: Any, n: int) -> list[int]:
    counts = whole_numbers(name, value)
    if counts[-1] > n:
        raise InputError(f"{name} is {counts[-1]}, but there are only {n} objects to cluster.")
    return counts


def checked_heights(value: Any) -> list[float]:
    heights = one_or_several("height", value)
    for height in heights:
        if isinstance(height, bool) or not isinstance(height, Real) or math.isnan(height):
            raise InputError(f"height must be a number, not {height!r}.")
    return sorted({float(height) for height in heights})

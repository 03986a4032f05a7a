"""A tree in R's coding: building it from merges, its order, its cuts."""

from dataclasses import dataclass

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel

TIE = 1e-12
"""Distances whose relative difference is below this differ by rounding alone."""


@dataclass(frozen=True)
class Merges:
    """The n − 1 merges in order. Each joins the clusters of a row of ``pairs``' two objects."""

    pairs: Ints
    heights: Floats
    n_tied: int = 0
    """The merges for which an equally good choice would have made another cluster."""
    ties_as_in_r: bool = True


def r_coding(pairs: Ints, keep_sides: bool) -> tuple[Ints, Ints]:
    """R's ``merge`` matrix, and the size of the cluster that each of its rows makes."""
    merge, sizes = np.empty_like(pairs), np.empty(len(pairs), np.int64)
    _code(pairs, np.arange(len(pairs) + 1), -1 - np.arange(len(pairs) + 1), merge, sizes)
    if not keep_sides:
        # Objects come before clusters, and the earlier of two of a kind comes first.
        left, right = merge.T
        swapped = np.where((left < 0) & (right < 0), left < right, left > right)
        merge[swapped] = merge[swapped, ::-1]
    return merge, sizes


def scipy_coding(merge: Ints, heights: Floats, sizes: Ints) -> Floats:
    """SciPy's linkage matrix, whose dendrogram has R's order."""
    nodes = np.where(merge < 0, -merge - 1, merge + len(merge))
    return np.column_stack([nodes, heights, sizes])


def layout(merge: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The objects from left to right, and the merge (from 0) that closes each gap between two."""
    order, closers = np.empty(len(merge) + 1, np.int64), np.empty(len(merge), np.int64)
    _lay_out(merge, sizes, np.zeros(len(merge), np.int64), order, closers)
    return order, closers


def has_ties(rising: Floats) -> bool:
    """Whether two of these sorted heights are equal but for rounding."""
    return bool((np.diff(rising) <= TIE * rising[1:]).any())


def n_inversions(heights: Floats) -> int:
    """How many merges are lower than the one before, by more than rounding."""
    return int((heights[1:] < heights[:-1] - TIE * np.abs(heights[:-1])).sum())


def structure_coefficient(merge: Ints, heights: Floats) -> float:
    """The mean over objects of 1 − (height at which it first joins) / (greatest height)."""
    if heights.max() <= 0:
        return float("nan")
    return float(1 - (merge < 0).sum(axis=1) @ heights / (len(merge) + 1) / heights.max())


@kernel()
def _code(pairs: Ints, parent: Ints, codes: Ints, merge: Ints, sizes: Ints) -> None:
    for step in range(len(pairs)):
        sizes[step] = 0
        union = -1
        for side in range(2):
            root = pairs[step, side]
            while parent[root] != root:
                parent[root] = parent[parent[root]]
                root = parent[root]
            merge[step, side] = codes[root]
            sizes[step] += 1 if codes[root] < 0 else sizes[codes[root] - 1]
            union = root if side == 0 else union
            parent[root] = union
        codes[union] = step + 1


@kernel()
def _lay_out(merge: Ints, sizes: Ints, starts: Ints, order: Ints, closers: Ints) -> None:
    for step in range(len(merge) - 1, -1, -1):
        place = starts[step]
        for side in range(2):
            if side == 1:
                closers[place - 1] = step
            part = merge[step, side]
            if part < 0:
                order[place] = -part - 1
                place += 1
            else:
                starts[part - 1] = place
                place += sizes[part - 1]

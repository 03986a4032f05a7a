"""Finds the distinct rows of a table, in order of first appearance, in linear time."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.errors import InputError
from mixreg_kmeans.runs import spans


def distinct_rows(values: Floats, weights: Floats, n_clusters: int) -> tuple[Floats, Floats]:
    """Each distinct row of positive weight, and the total weight of its copies."""
    n, d = values.shape
    slots = np.full(2 << n.bit_length(), -1, np.int64)
    totals = np.zeros(n)
    for first, last in spans(n, d + 30):
        _add_to_first_copies(values, weights, first, last, slots, totals)
    kept = np.flatnonzero(totals)
    if len(kept) < n_clusters:
        raise InputError(
            f"Cannot form {n_clusters} clusters from {len(kept)} distinct rows"
            f"{'' if weights.all() else ' with a weight above zero'}. "
            f"Use n_clusters (-k) of at most {len(kept)}."
        )
    return (values, totals) if len(kept) == n else (values.take(kept, axis=0), totals[kept])


@kernel()
def _add_to_first_copies(
    values: Floats, weights: Floats, first: int, last: int, slots: Ints, totals: Floats
) -> None:
    """``slots`` is a hash table of row numbers with linear probing."""
    d, mask = values.shape[1], len(slots) - 1
    for i in range(first, last):
        if weights[i] == 0:
            continue
        digest = np.uint64(0)
        for j in range(d):
            digest ^= np.float64(values[i, j] + 0.0).view(np.uint64)  # -0 + 0 is 0.
            digest = (digest ^ digest >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(digest ^ digest >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            j = 0
            while j < d and values[slots[slot], j] == values[i, j]:
                j += 1
            if j == d:
                break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = i
        totals[slots[slot]] += weights[i]

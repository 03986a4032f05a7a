"""The distinct rows of a table, in order of first appearance, found in linear time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixreg.arrays import Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import stop_if_cancelled

_CELLS_AT_ONCE = 2**20


def distinct_rows(values: NDArray[Any]) -> tuple[Ints, Ints]:
    """Where each distinct row first appears, and the place of every row among those."""
    n, d = values.shape
    slots = np.zeros(1 << (n + n // 2).bit_length(), np.int64)
    firsts, places = np.empty(n, np.int64), np.empty(n, np.int64)
    count, step = 0, 1 + _CELLS_AT_ONCE // (d + 16)
    for start in range(0, n, step):
        stop_if_cancelled()
        count = _enter(values, start, min(start + step, n), slots, firsts, count, places)
    return firsts[:count], places


@kernel()
def _enter(
    values: NDArray[Any], start: int, stop: int, slots: Ints, firsts: Ints, count: int, places: Ints
) -> int:
    """Look rows up in a hash table with linear probing, add the new ones, and return the count.

    A slot holds 1 + a place in its low bits. The others are the row's digest, so that unequal
    rows seldom have to be fetched from memory.
    """
    d, mask = values.shape[1], len(slots) - 1
    for i in range(start, stop):  # Apart from the search, so that its waits for memory overlap.
        digest = np.uint64(0)
        for j in range(d):
            digest ^= np.float64(values[i, j] + 0.0).view(np.uint64)  # -0 + 0 is 0.
            digest = (digest ^ digest >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        places[i] = digest ^ digest >> np.uint64(32)
    for i in range(start, stop):
        slot, mark = places[i] & mask, places[i] & ~mask
        while slots[slot]:
            if slots[slot] & ~mask == mark:
                j, first = 0, firsts[(slots[slot] & mask) - 1]
                while j < d and values[first, j] == values[i, j]:
                    j += 1
                if j == d:
                    break
            slot = (slot + 1) & mask
        if not slots[slot]:
            firsts[count], count = i, count + 1
            slots[slot] = mark | count
        places[i] = (slots[slot] & mask) - 1
    return count

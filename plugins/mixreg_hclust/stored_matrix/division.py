"""Divisive analysis (Kaufman and Rousseeuw): clusters split until every object stands alone.

R adds up each object's distances anew for every move. Running totals do the same work in a
fraction of the time but round differently, so they only shortlist: whenever they leave a choice
in doubt, the sums of the candidates are taken again in R's order.
"""

import math
from typing import TypeAlias

import numpy as np
from numba import uint64

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.condensed import row_offsets
from mixreg_hclust.stored_matrix.triangles import cell
from mixreg_hclust.tree.coding import TIE

_PAIRS_AT_ONCE = 2**24
_EPSILON = 2.0**-52
_START, _N_ADDED, _N_MOVED, _MOVER, _N_TIED = range(5)
"""The fields of ``progress``: where the cluster that is being split starts, how many of its members
have had their distances added up, how many have moved and which is next, and the tied splits."""
_State: TypeAlias = tuple[Floats, Ints, Ints, Ints, Floats, Ints, Floats]
"""The distances and their offsets, the originals, the order, the banner, progress and the sums."""


def divide(distances: Floats, n: int) -> tuple[Ints, Floats, int]:
    """The order of the objects, the height of each gap between two, and the splits with ties."""
    order, banner, offsets = np.arange(n), np.full(n, -1.0), row_offsets(n)
    banner[-1] = 0
    originals = np.arange(n)
    stride = 1 + _PAIRS_AT_ONCE // n
    for first in range(0, n, stride):
        stop_if_cancelled()
        _find_originals(distances, offsets, originals, first, min(first + stride, n))
    progress, sums, diameter = np.zeros(5, np.int64), np.empty((3, n)), 0.0
    state = distances, offsets, originals, order, banner, progress, sums
    with progress_bar("Splitting", n) as report:
        while progress[_START] < n:
            stop_if_cancelled()
            diameter = _split_some(state, diameter, _PAIRS_AT_ONCE)
            report(progress[_START])
    return order, banner[:-1], int(progress[_N_TIED])


@kernel()
def _find_originals(
    distances: Floats, offsets: Ints, originals: Ints, first: int, last: int
) -> None:
    """Point each object at the first one that has the very same distances, if that is in range."""
    n = len(originals)
    for i in range(first, last):
        for j in range(i + 1, n if originals[i] == i else 0):
            if distances[offsets[i] + j] == 0 and originals[j] == j:
                k = 0
                while k < n and _between(distances, offsets, i, k) == _between(
                    distances, offsets, j, k
                ):
                    k += 1
                if k == n:
                    originals[j] = i


@kernel()
def _split_some(state: _State, diameter: float, work: int) -> float:
    """Go on splitting the leftmost cluster for about ``work`` pairs, and return its diameter.

    Open gaps are negative. ``sums`` has each member's distances to all, its distances to the
    splinter group, and 1 if it is in that group.
    """
    distances, offsets, _, order, banner, progress, sums = state
    gains, last_seen = np.empty(len(order)), np.zeros(len(order), np.int64)
    while progress[_START] < len(order) and work > 0:
        start = end = progress[_START]
        while banner[end] < 0:
            end += 1
        members, m = order[start : end + 1], end + 1 - start
        totals, to_splinter, in_splinter = sums[0, :m], sums[1, :m], sums[2, :m]
        if progress[_N_ADDED] == 0:
            diameter = 0.0
            for i in range(m):
                totals[i] = to_splinter[i] = in_splinter[i] = 0
        while progress[_N_ADDED] < m and work > 0:
            diameter = max(
                diameter, _add_up(distances, offsets, members, totals, progress[_N_ADDED])
            )
            progress[_N_ADDED], work = progress[_N_ADDED] + 1, work - m
        if progress[_N_ADDED] < m:
            break
        if diameter == 0:  # Identical objects leave one by one, in order.
            for gap in range(start, end):
                banner[gap] = 0
            progress[_START], progress[_N_ADDED] = end + 1, 0
            continue

        if progress[_N_MOVED] == 0:
            progress[_MOVER] = _first_largest(totals)
        while progress[_MOVER] >= 0 and work > 0:
            progress[_N_MOVED] += 1
            progress[_MOVER], work = _move(state, members, diameter, gains[:m], last_seen, work)
        if progress[_MOVER] < 0:
            progress[_N_TIED] += _began_with_a_tie(distances, offsets, members, totals)
            banner[start + _separate(members, in_splinter) - 1] = diameter
            progress[_N_ADDED] = progress[_N_MOVED] = 0
    return diameter


@kernel()
def _add_up(distances: Floats, offsets: Ints, members: Ints, totals: Floats, i: int) -> float:
    """Add the distances between member i and later ones to their totals. Return the largest."""
    row, total, largest = offsets[members[i]], totals[i], 0.0
    later, their_totals = members[i + 1 :], totals[i + 1 :]
    for j in range(len(later)):
        distance = distances[uint64(row + later[j])]
        total += distance
        their_totals[j] += distance
        largest = max(largest, distance)
    totals[i] = total
    return largest


@kernel(inline="always")
def _between(distances: Floats, offsets: Ints, a: int, b: int) -> float:
    return 0.0 if a == b else distances[cell(offsets, a, b)]


@kernel()
def _began_with_a_tie(distances: Floats, offsets: Ints, members: Ints, totals: Floats) -> bool:
    """Whether a tie picked the first member to leave."""
    first, tied = _first_largest(totals), False
    for i in range(len(members)):
        if len(members) > 2 and totals[i] >= totals[first] * (1 - TIE):
            tied |= _between(distances, offsets, members[i], members[first]) > 0
    return tied


@kernel()
def _move(
    state: _State, members: Ints, diameter: float, gains: Floats, last_seen: Ints, work: int
) -> tuple[int, int]:
    """Put the mover in the splinter group. Return the next (−1 if none) and the ``work`` left."""
    distances, offsets, originals, _, _, progress, sums = state
    totals, to_splinter, in_splinter = sums[0], sums[1], sums[2]
    m, n_moved, mover = len(members), progress[_N_MOVED], progress[_MOVER]
    in_splinter[mover], n_others = 1, m - n_moved - 1
    if n_others == 0:
        return -1, work
    # Apart from the rest, and without a branch, so that many reads are under way at once.
    name = members[mover]
    for i in range(mover):
        to_splinter[i] += distances[uint64(offsets[uint64(members[i])] + name)]
    for i in range(mover + 1, m):
        to_splinter[uint64(i)] += distances[uint64(offsets[name] + members[uint64(i)])]
    for i in range(m):
        gain = (totals[i] - to_splinter[i]) / n_others - to_splinter[i] / n_moved
        gains[i] = -math.inf if in_splinter[i] else gain
    mover = _first_largest(gains)
    best = gains[mover]
    # A sum of m terms is off by less than m ε times its size, which is below m × diameter.
    doubt = 8 * _EPSILON * m * diameter * m / n_others
    n_candidates = 0
    for i in range(m):
        n_candidates += gains[i] >= best - doubt
    if best >= -doubt and (n_candidates > 1 or best <= doubt):
        stamp = work  # No other move of this call has it.
        for i in range(m):
            if gains[i] < best - doubt:
                continue
            # Of identical members only the first can win, which spares checking the rest.
            gains[i], original = -math.inf, originals[members[i]]
            if last_seen[original] != stamp:
                last_seen[original], work = stamp, work - m
                to_rest, to_moved = _sums(distances, offsets, members, in_splinter, i)
                gains[i] = to_rest / n_others - to_moved / n_moved
        mover = _first_largest(gains)
    return mover if gains[mover] > 0 else -1, work - m


@kernel()
def _first_largest(values: Floats) -> int:
    largest, where = -math.inf, 0
    for i in range(len(values)):
        if values[i] > largest:
            largest, where = values[i], i
    return where


@kernel()
def _sums(
    distances: Floats, offsets: Ints, members: Ints, in_splinter: Floats, i: int
) -> tuple[float, float]:
    """Member i's distances to the remainder and to the splinter group, added in order."""
    to_rest = to_moved = 0.0
    for j in range(len(members)):
        distance = _between(distances, offsets, members[i], members[j])
        to_rest += distance * (1 - in_splinter[j])
        to_moved += distance * in_splinter[j]
    return to_rest, to_moved


@kernel()
def _separate(members: Ints, in_splinter: Floats) -> int:
    """Move the part that holds the first member to the left, and return its size."""
    right = np.zeros(len(members), np.int64)
    n_left = n_right = 0
    for i in range(len(members)):
        if in_splinter[i] == in_splinter[0]:
            members[n_left] = members[i]
            n_left += 1
        else:
            right[n_right] = members[i]
            n_right += 1
    for i in range(n_right):
        members[n_left + i] = right[i]
    return n_left

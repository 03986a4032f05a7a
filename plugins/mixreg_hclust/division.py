"""Divisive analysis (Kaufman and Rousseeuw): clusters split until every object stands alone.

R adds up each object's distances anew for every move. Running totals do the same work in a
fraction of the time but round differently, so they only shortlist: whenever they leave a choice
in doubt, the sums of the candidates are taken again in R's order.
"""

import math

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.parallel import stop_if_cancelled
from mixreg.progress import progress_bar
from mixreg_hclust.distances import row_offsets
from mixreg_hclust.tree import TIE

_PAIRS_AT_ONCE = 2**24
_EPSILON = 2.0**-52


def divide(distances: Floats, n: int) -> tuple[Ints, Floats, int]:
    """The order of the objects, the height of each gap between two, and the splits with ties."""
    order, banner, offsets = np.arange(n), np.full(n, -1.0), row_offsets(n)
    banner[-1] = 0
    originals = np.arange(n)
    _find_originals(distances, offsets, originals)
    start = n_tied = 0
    with progress_bar("Splitting", n) as report:
        while start < n:
            stop_if_cancelled()
            start, tied = _split_some(distances, offsets, originals, order, banner, start)
            n_tied += tied
            report(start)
    return order, banner[:-1], n_tied


@kernel()
def _find_originals(distances: Floats, offsets: Ints, originals: Ints) -> None:
    """Point each object at the first one that has the very same distances."""
    n = len(originals)
    for i in range(n):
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
def _split_some(
    distances: Floats, offsets: Ints, originals: Ints, order: Ints, banner: Floats, start: int
) -> tuple[int, int]:
    """Split the leftmost cluster, from ``start`` on, for a while. Open gaps are negative."""
    work = n_tied = 0
    while start < len(order) and work < _PAIRS_AT_ONCE:
        end = start + 1
        while banner[end - 1] < 0:
            end += 1
        if end - start == 1:
            start = end
            continue
        members = order[start:end]
        work += len(members) ** 2
        totals = np.zeros(len(members))
        diameter = _add_up(distances, offsets, members, totals)
        if diameter == 0:  # Identical objects leave one by one, in order.
            for gap in range(start, end - 1):
                banner[gap] = 0
            continue
        in_splinter = np.zeros(len(members))
        n_tied += _form_splinter(
            distances, offsets, originals, members, totals, diameter, in_splinter
        )
        banner[start + _separate(members, in_splinter) - 1] = diameter
    return start, n_tied


@kernel()
def _add_up(distances: Floats, offsets: Ints, members: Ints, totals: Floats) -> float:
    """Each member's distances to the others, added in order. Return the largest distance."""
    diameter = 0.0
    for i in range(len(members)):
        row, total = offsets[members[i]], totals[i]
        for j in range(i + 1, len(members)):
            distance = distances[row + members[j]]
            total += distance
            totals[j] += distance
            diameter = max(diameter, distance)
        totals[i] = total
    return diameter


@kernel(inline="always")
def _between(distances: Floats, offsets: Ints, a: int, b: int) -> float:
    return 0.0 if a == b else distances[offsets[min(a, b)] + max(a, b)]


@kernel()
def _form_splinter(
    distances: Floats,
    offsets: Ints,
    originals: Ints,
    members: Ints,
    totals: Floats,
    diameter: float,
    in_splinter: Floats,
) -> bool:
    """Mark the members that leave. Return whether a tie picked the first of them."""
    m = len(members)
    mover = _first_largest(totals)
    tied = False
    for i in range(m):
        if m > 2 and totals[i] >= totals[mover] * (1 - TIE):
            tied |= _between(distances, offsets, members[i], members[mover]) > 0

    to_splinter, gains = np.zeros(m), np.zeros(m)
    last_seen = np.zeros(len(originals))
    for n_moved in range(1, m):
        in_splinter[mover] = 1
        n_others = m - n_moved - 1
        if n_others == 0:
            break
        for i in range(m):
            gains[i] = -math.inf
            if not in_splinter[i]:
                to_splinter[i] += _between(distances, offsets, members[i], members[mover])
                # Of identical members only the first can win, which spares checking the rest.
                if last_seen[originals[members[i]]] < n_moved:
                    last_seen[originals[members[i]]] = n_moved
                    gains[i] = (totals[i] - to_splinter[i]) / n_others - to_splinter[i] / n_moved
        mover = _first_largest(gains)
        best = gains[mover]
        # A sum of m terms is off by less than m ε times its size, which is below m × diameter.
        doubt = 8 * _EPSILON * m * diameter * m / n_others
        n_candidates = 0
        for i in range(m):
            n_candidates += gains[i] >= best - doubt
        if best >= -doubt and (n_candidates > 1 or best <= doubt):
            for i in range(m):
                if gains[i] >= best - doubt:
                    to_rest, to_moved = _sums(distances, offsets, members, in_splinter, i)
                    gains[i] = to_rest / n_others - to_moved / n_moved
            mover = _first_largest(gains)
        if gains[mover] <= 0:
            break
    return tied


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

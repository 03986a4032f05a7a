"""PAM's two phases (Kaufman and Rousseeuw 1990), with R's choice among ties.

With d₁ and d₂ a row's distances to its nearest and second-nearest medoid, two tables give the
cost of every move (Schubert and Rousseeuw 2021):

    totals[c]    = Σ over all rows of min(d(row, c), d₁)            with c added
    losses[m, c] = Σ over m's rows of min(d, d₂) − min(d, d₁)       more, with m taken away

A move changes d₁ or d₂ for a minority of rows, so only their terms are replaced. That rounds
otherwise than R, and so the moves within rounding of the best are summed again in R's order.
"""

import math

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import stop_if_cancelled

_DRIFT = 1e-11
"""More than rounding can add to the tables, as a share of n times the largest distance."""


def build(square: Floats, k: int) -> tuple[Ints, Floats, Floats, float]:
    """The first phase: its medoids, d₁, ``totals``, and the most that rounding adds to those."""
    n, largest = len(square), square.max()
    medoids, totals, slack = np.empty(k, np.int64), np.zeros(n), _DRIFT * n * largest
    # Before any medoid, R puts every row at this distance, and its rounding decides ties.
    near = np.full(n, 1.1 * largest + 1)
    _replace_terms(square, totals, near, np.zeros(n))
    for count in range(k):
        stop_if_cancelled()
        room = slack if count else _DRIFT * n * near[0]
        medoids[count] = _best_addition(square, medoids[:count], near, totals, room)
        near, before = np.minimum(near, square[medoids[count]]), near
        _replace_terms(square, totals, near, before)
    return medoids, near, totals, slack


def pam(square: Floats, k: int, *, pam_like: bool = True, tolerance: float = 16 * 2.0**-52) -> Ints:
    """The medoids, in rising order. A swap must gain more than ``tolerance`` of the total.

    Without ``pam_like``, swaps are judged as by R's clara.
    """
    n = len(square)
    medoids, near, totals, slack = build(square, k)
    losses, owners, two_nearest = np.zeros((k, n)), np.zeros(n, np.int64), np.array([near, near])
    seen = set()  # It ends when no swap is made, or when rounding has led in a circle.
    while (chosen := frozenset(medoids.tolist())) not in seen:
        seen.add(chosen)
        stop_if_cancelled()
        _reassign(square, medoids, owners, two_nearest, totals, losses)
        change, slot, row = _best_swap(
            square, medoids, two_nearest, totals, losses, slack, pam_like
        )
        if change < -tolerance * two_nearest[0].sum():
            medoids[slot] = row
    return np.sort(medoids)


@kernel(allocates=False)
def _add(distances: Floats, sums: Floats, plus: float, minus: float) -> None:
    """sums += min(distances, plus) − min(distances, minus)"""
    if plus != minus:
        for c in range(len(sums)):
            d = distances[c]
            sums[c] += (d if d < plus else plus) - (d if d < minus else minus)


@kernel(allocates=False)
def _replace_terms(square: Floats, totals: Floats, near: Floats, before: Floats) -> None:
    for j in range(len(square)):
        _add(square[j], totals, near[j], before[j])


@kernel()
def _best_addition(
    square: Floats, medoids: Ints, near: Floats, totals: Floats, slack: float
) -> int:
    """The row that lowers the total most as a medoid; of equals, the last."""
    costs = totals.copy()
    for medoid in medoids:
        costs[medoid] = math.inf
    best, most, limit = -1, 0.0, costs.min() + slack
    for c in range(len(square)):
        if costs[c] <= limit:
            gain = 0.0
            for j in range(len(square)):
                gain += max(near[j] - square[c, j], 0.0)
            if gain >= most:
                best, most = c, gain
    return best


@kernel(allocates=False)
def _reassign(
    square: Floats, medoids: Ints, owners: Ints, two_nearest: Floats, totals: Floats, losses: Floats
) -> None:
    """Bring each row's nearest medoid, d₁ and d₂ up to date, and its terms in the tables."""
    for j in range(len(square)):
        owner, first, second = 0, math.inf, math.inf
        for slot in range(len(medoids)):
            d = square[medoids[slot], j]
            if d < first:
                owner, first, second = slot, d, first
            elif d < second:
                second = d
        row, old_first, old_second = square[j], two_nearest[0, j], two_nearest[1, j]
        _add(row, totals, first, old_first)
        if owner == owners[j]:
            _add(row, losses[owner], old_first, first)
            _add(row, losses[owner], second, old_second)
        else:
            _add(row, losses[owners[j]], old_first, old_second)
            _add(row, losses[owner], second, first)
        owners[j], two_nearest[0, j], two_nearest[1, j] = owner, first, second


@kernel()
def _best_swap(
    square: Floats,
    medoids: Ints,
    two_nearest: Floats,
    totals: Floats,
    losses: Floats,
    slack: float,
    pam_like: bool,
) -> tuple[float, int, int]:
    """The change in the total, a place in ``medoids`` and its new row; of equals, the first."""
    changes = totals - two_nearest[0].sum()
    for medoid in medoids:
        changes[medoid] = math.inf
    least, slot, row = math.inf, 0, 0
    for m in range(len(medoids)):
        for c in range(len(square)):
            if changes[c] + losses[m, c] < least:
                least, slot, row = changes[c] + losses[m, c], m, c
    # clara overstates a change and never understates it, so the tables bound its changes too.
    limit = min(0.0, _change(square[medoids[slot]], square[row], two_nearest, pam_like)) + slack
    best = 0.0
    for c in range(len(square)):
        for m in range(len(medoids)):
            if changes[c] + losses[m, c] <= limit:
                change = _change(square[medoids[m]], square[c], two_nearest, pam_like)
                if change < best or (change == best and c == row and medoids[m] < medoids[slot]):
                    best, slot, row = change, m, c
    return best, slot, row


@kernel(allocates=False)
def _change(to_old: Floats, to_new: Floats, two_nearest: Floats, pam_like: bool) -> float:
    """What a swap adds to the total. clara sends the old medoid's rows to the new one, even if
    their second is nearer, unless they are as near to that as they were to the old."""
    change = 0.0
    for j in range(len(to_old)):
        first, second = two_nearest[0, j], two_nearest[1, j]
        if to_old[j] != first:
            change += min(to_new[j], first) - first
        elif pam_like:
            change += min(to_new[j], second) - first
        elif second > first:
            change += to_new[j] - first
    return change

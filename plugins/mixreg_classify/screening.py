"""Quick searches for nearest neighbours, which keep only the answers that rounding cannot touch."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import map_threads, one_blas_thread, thread_count

_TREE_UP_TO_COLUMNS = 8
_PRODUCTS_FROM_COLUMNS = 100
_SINGLE_FROM_ROWS = 48
_SINGLE_UP_TO_NEIGHBOURS = 4  # With more, too many rows have two of them in doubt.
_COLUMNS_A_THREAD = 500
_CELLS_AT_ONCE = 2**21
_WORTH_THREADS = 2**25  # Products.
_may_overflow = np.errstate(over="ignore", invalid="ignore")  # What does is not clear.

Found = tuple[Floats, Ints, Floats]
"""For each row, the squared distances and positions of its nearest, and a bound on the error."""
Search = Callable[[Floats], Found]


@one_blas_thread()
def clear_neighbours(
    training: Floats, rows: Floats, k: int, gap: float, n_jobs: int | None
) -> list[tuple[Ints, Ints]]:
    """Blocks of rows with their k nearest, where the next is over ``gap`` times as far, squared.

    Empty if no quick search suits the table's shape.
    """
    n, d = training.shape
    if d <= _TREE_UP_TO_COLUMNS and min(len(rows), n // (4 * k)) > 500:
        search, step = _by_tree(training, k + 1), 1 + 2**14 // k
    elif d >= _PRODUCTS_FROM_COLUMNS and n > k:
        n_jobs = thread_count(n_jobs) if len(rows) * training.size > _WORTH_THREADS else 1
        in_single = len(rows) >= _SINGLE_FROM_ROWS and k <= _SINGLE_UP_TO_NEIGHBOURS
        # Threads that share a few long rows by columns each read only their part of both tables.
        is_wide = d >= n_jobs * _COLUMNS_A_THREAD and len(rows) * n <= _CELLS_AT_ONCE
        n_parts = n_jobs if in_single and is_wide else 1
        step = max(16, min(_CELLS_AT_ONCE // n, -(-len(rows) * n_parts // n_jobs)))
        if in_single:
            search = _in_single_precision(training, k + 1, gap, n_parts)
        else:
            search = _by_products(training, k + 1)
    else:
        return []

    @_may_overflow
    def screen(start: int) -> tuple[Ints, Ints]:
        squares, nearest, error = search(rows[start : start + step])
        clear = _are_clear(squares, error, gap)
        return start + np.flatnonzero(clear), nearest[clear, :-1]

    return map_threads(screen, range(0, len(rows), step), n_jobs, "Neighbours")


def _are_clear(squares: Floats, error: Floats, gap: float) -> Bools:
    clear = squares[:, -1] - error > gap * (squares[:, -2] + error)
    # The order of the voters breaks tied votes, so it must be beyond doubt too.
    return np.asarray(clear & (np.diff(squares, axis=1).min(axis=1) > 2 * error))


def _by_tree(training: Floats, count: int) -> Search:
    from scipy.spatial import KDTree

    tree = KDTree(training, 16, balanced_tree=False)

    def search(rows: Floats) -> Found:
        distances, nearest = map(np.asarray, tree.query(rows, count))
        return distances**2, nearest, 1e-14 * distances[:, -1] ** 2

    return search


def _by_products(training: Floats, count: int) -> Search:
    norms = np.vecdot(training, training)

    def search(rows: Floats) -> Found:
        return _least(*_terms(rows, training, norms), count, training.shape[1])

    return search


def _in_single_precision(training: Floats, count: int, gap: float, n_parts: int) -> Search:
    """`_by_products` at twice the speed, about a centre that keeps the rounding small.

    Rows that are left in doubt are compared again, with those that may be among their nearest.
    """
    d, centre = training.shape[1], training[:: 1 + len(training) // 16].mean(axis=0)
    edges = [d * part // n_parts for part in range(n_parts + 1)]

    @cache
    def prepared(part: int) -> tuple[Floats, Floats]:
        singles = _centred_singles(training, centre, edges[part], edges[part + 1])
        return singles, np.vecdot(singles, singles)

    if n_parts == 1:  # Here, or each thread's first block would do it.
        _may_overflow(prepared)(0)

    def search(rows: Floats) -> Found:
        @_may_overflow
        def terms_of(part: int) -> tuple[Floats, Floats, Floats]:
            singles = _centred_singles(rows, centre, edges[part], edges[part + 1])
            return _terms(singles, *prepared(part))

        by_part = map_threads(terms_of, range(n_parts), n_parts)
        rest, own_norms, norms = (sum(each[1:], each[0]) for each in zip(*by_part, strict=True))
        squares, nearest, error = _least(rest, own_norms, norms, count, d)
        if len(doubtful := np.flatnonzero(~_are_clear(squares, error, gap))):
            reach = (squares[:, -1] + 2 * error - own_norms)[doubtful, None]
            near = np.flatnonzero(~(rest[doubtful] > reach).all(axis=0))
            again = _by_products(training[near], count)
            squares[doubtful], among_near, error[doubtful] = again(rows[doubtful])
            nearest[doubtful] = near[among_near]
        return squares, nearest, error

    return search


def _terms(rows: Floats, training: Floats, norms: Floats) -> tuple[Floats, Floats, Floats]:
    """‖x − y‖² = (‖y‖² − 2 x·y) + ‖x‖². Returns those two, and the ``norms`` ‖y‖²."""
    rest = rows @ training.T
    rest *= -2
    rest += norms
    return rest, np.vecdot(rows, rows), norms


def _least(rest: Floats, own_norms: Floats, norms: Floats, count: int, d: int) -> Found:
    """The nearest, from `_terms` over d columns."""
    (least, nearest), precision = _smallest(rest, count), np.finfo(rest.dtype)
    error = 1.1 * (d + 8) * (precision.eps * (own_norms + norms.max()) + 4 * precision.tiny)
    return least + own_norms[:, None], nearest, error.astype(np.float64)


@kernel()
def _smallest(table: Floats, count: int) -> tuple[Floats, Ints]:
    """The ``count`` smallest values in each row, in order, and their places."""
    values, places = np.empty((len(table), count)), np.empty((len(table), count), np.int64)
    for i in range(len(table)):
        limit = math.inf
        for j in range(table.shape[1]):
            if table[i, j] < limit or j < count:
                rank = min(j, count - 1)
                while rank > 0 and values[i, rank - 1] > table[i, j]:
                    values[i, rank], places[i, rank] = values[i, rank - 1], places[i, rank - 1]
                    rank -= 1
                values[i, rank], places[i, rank] = table[i, j], j
                limit = values[i, min(j, count - 1)]
    return values, places


@kernel()
def _centred_singles(rows: Floats, centre: Floats, first: int, last: int) -> Any:
    """Of columns ``first:last``."""
    singles, middle = np.empty((len(rows), last - first), np.float32), centre[first:last]
    for i in range(len(rows)):
        row = rows[i, first:last]
        for j in range(len(middle)):
            singles[i, j] = row[j] - middle[j]
    return singles

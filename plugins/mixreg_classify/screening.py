"""Quick searches for nearest neighbours, which keep only the answers that rounding cannot touch."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.parallel import map_threads, one_blas_thread, thread_count

_TREE_UP_TO_COLUMNS = 8
_PRODUCTS_FROM_COLUMNS = 100
_SINGLE_FROM_ROWS = 48
_SINGLE_UP_TO_NEIGHBOURS = 4  # With more, too many rows have two of them in doubt.
_CELLS_AT_ONCE = 2**21
_WORTH_THREADS = 2**25  # Products.

Search = Callable[[Floats], tuple[Floats, Ints, Floats | float]]
"""From rows to the squared distances and positions of their nearest, and a bound on the error."""


@one_blas_thread()
def clear_neighbours(
    training: Floats, rows: Floats, k: int, gap: float, n_jobs: int | None
) -> list[tuple[Ints, Ints]]:
    """Blocks of rows with their k nearest, where the next is over ``gap`` times as far, squared.

    Empty if no quick search suits the table's shape.
    """
    n, d = training.shape
    if d <= _TREE_UP_TO_COLUMNS and min(len(rows), n // (4 * k)) > 500:
        searches, step = [_by_tree(training, k + 1)], 1 + 2**14 // k
    elif d >= _PRODUCTS_FROM_COLUMNS and n > k:
        n_jobs = thread_count(n_jobs) if len(rows) * training.size > _WORTH_THREADS else 1
        step = max(16, min(_CELLS_AT_ONCE // n, -(-len(rows) // n_jobs)))
        searches = [_by_products(training, k + 1)]
        if len(rows) >= _SINGLE_FROM_ROWS and k <= _SINGLE_UP_TO_NEIGHBOURS:
            searches.insert(0, _in_single_precision(training, k + 1))
    else:
        return []

    @np.errstate(over="ignore", invalid="ignore")  # What overflows is not clear.
    def screen(start: int) -> list[tuple[Ints, Ints]]:
        block, settled = rows[start : start + step], []
        places = start + np.arange(len(block))
        for search in searches:
            squares, nearest, error = search(block)
            clear = squares[:, -1] - error > gap * (squares[:, -2] + error)
            # The order of the voters breaks tied votes, so it must be beyond doubt too.
            clear &= np.diff(squares, axis=1).min(axis=1) > 2 * error
            settled.append((places[clear], nearest[clear, :-1]))
            block, places = block[~clear], places[~clear]
            if not len(block):
                break
        return settled

    return list(chain(*map_threads(screen, range(0, len(rows), step), n_jobs, "Neighbours")))


def _by_tree(training: Floats, count: int) -> Search:
    from scipy.spatial import KDTree

    tree = KDTree(training, 16, balanced_tree=False)

    def search(rows: Floats) -> tuple[Floats, Ints, Floats]:
        distances, nearest = map(np.asarray, tree.query(rows, count))
        return distances**2, nearest, 1e-14 * distances[:, -1] ** 2

    return search


def _by_products(training: Floats, count: int) -> Search:
    """‖x − y‖² = ‖x‖² + ‖y‖² − 2 x·y"""
    norms, precision = np.vecdot(training, training), np.finfo(training.dtype)
    n_roundings = 1.1 * (training.shape[1] + 8)

    def search(rows: Floats) -> tuple[Floats, Ints, Floats]:
        own_norms, squares = np.vecdot(rows, rows), rows @ training.T
        squares *= -2
        squares += norms
        nearest = squares.argpartition(count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, nearest, axis=1) + own_norms[:, None]
        nearest = np.take_along_axis(nearest, squares.argsort(axis=1), axis=1)
        error = n_roundings * (precision.eps * (own_norms + norms.max()) + 4 * precision.tiny)
        return np.sort(squares, axis=1), nearest, error

    return search


def _in_single_precision(training: Floats, count: int) -> Search:
    """`_by_products` at twice the speed, about a centre that keeps the rounding small."""
    centre = training[:: 1 + len(training) // 16].mean(axis=0)
    with np.errstate(over="ignore"):
        search = _by_products(_centred_singles(training, centre), count)
    return lambda rows: search(_centred_singles(rows, centre))


@kernel()
def _centred_singles(rows: Floats, centre: Floats) -> Any:
    singles = np.empty(rows.shape, np.float32)
    for i in range(len(rows)):
        for j in range(len(centre)):
            singles[i, j] = rows[i, j] - centre[j]
    return singles

"""Quick searches for nearest neighbours, which keep only the answers that rounding cannot touch."""

from collections.abc import Callable

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.parallel import map_threads, one_blas_thread, thread_count

_TREE_UP_TO_COLUMNS = 8
_PRODUCTS_FROM_COLUMNS = 100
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
        search, step = _by_tree(training, k + 1), 1 + 2**14 // k
    elif d >= _PRODUCTS_FROM_COLUMNS and n > k:
        n_jobs = thread_count(n_jobs) if len(rows) * training.size > _WORTH_THREADS else 1
        step = max(16, min(_CELLS_AT_ONCE // n, -(-len(rows) // n_jobs)))
        search = _by_products(training, k + 1)
    else:
        return []

    def screen(start: int) -> tuple[Ints, Ints]:
        squares, nearest, error = search(rows[start : start + step])
        clear = squares[:, -1] - error > gap * (squares[:, -2] + error)
        # The order of the voters breaks tied votes, so it must be beyond doubt too.
        clear &= np.diff(squares, axis=1).min(axis=1) > 2 * error
        return start + np.flatnonzero(clear), nearest[clear, :-1]

    return map_threads(screen, range(0, len(rows), step), n_jobs, "Neighbours")


def _by_tree(training: Floats, count: int) -> Search:
    from scipy.spatial import KDTree

    tree = KDTree(training, 16, balanced_tree=False)

    def search(rows: Floats) -> tuple[Floats, Ints, Floats]:
        distances, nearest = map(np.asarray, tree.query(rows, count))
        return distances**2, nearest, 1e-14 * distances[:, -1] ** 2

    return search


def _by_products(training: Floats, count: int) -> Search:
    """‖x − y‖² = ‖x‖² + ‖y‖² − 2 x·y"""
    norms = np.vecdot(training, training)
    rounding = 2 * (training.shape[1] + 2) * np.finfo(np.float64).eps

    def search(rows: Floats) -> tuple[Floats, Ints, Floats]:
        own_norms, squares = np.vecdot(rows, rows), rows @ training.T
        squares *= -2
        squares += norms
        nearest = squares.argpartition(count - 1, axis=1)[:, :count]
        squares = np.take_along_axis(squares, nearest, axis=1) + own_norms[:, None]
        nearest = np.take_along_axis(nearest, squares.argsort(axis=1), axis=1)
        return np.sort(squares, axis=1), nearest, rounding * (own_norms + norms.max())

    return search

"""The k nearest rows. A row is its own nearest, as in DBSCAN's ``min_samples``."""

from functools import partial

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.limits import require_memory
from mixreg.neighbours import kdtree
from mixreg.neighbours.kdtree import KDTree, below, lowest


def nearest_rows(
    tree: KDTree, k: int, queries: Floats | None = None, n_jobs: int | None = None
) -> tuple[Floats, Ints]:
    """The distances to each query's k nearest rows, rising, and those rows.

    Parameters
    ----------
    tree : KDTree
        The rows, of which there must be at least k.
    k : int
        The number of neighbours.
    queries : ndarray of shape (n_queries, n_columns), optional
        By default, the tree's own rows.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    distances, rows : ndarray of shape (n_queries, k)
    """
    n = len(tree.order if queries is None else queries)
    require_memory(48 * n * k, f"A list of {k:,} neighbours for each row", "Ask for fewer.")
    squares, slots = _nearest(tree, k, queries, True, n_jobs)
    return np.sqrt(squares), tree.order[slots.astype(np.int64)]


def core_squares(
    tree: KDTree, k: int, queries: Floats | None = None, n_jobs: int | None = None
) -> Floats:
    """The squared distance to each query's k-th nearest row, with no list of the others."""
    return _nearest(tree, k, queries, False, n_jobs)[0][:, 0]


def _nearest(
    tree: KDTree, k: int, queries: Floats | None, listed: bool, n_jobs: int | None
) -> list[Floats]:
    """The squared distances and the slots of all k if they are to be ``listed``, or the last."""
    strips = tree.strips if queries is None else lanes.to_strips(queries, np.inf)
    found = np.empty((len(strips), 1 + listed, k if listed else 1, WIDTH))
    kdtree.search(partial(_search, tree, strips, k, found), strips, n_jobs)
    parts = found.transpose(1, 0, 3, 2).reshape(1 + listed, len(strips) * WIDTH, -1)
    return [tree.by_row(part) if queries is None else part[: len(queries)] for part in parts]


@kernel()
def _search(
    tree: KDTree, strips: Floats, k: int, found: Floats, walk: Ints, first: int, last: int
) -> int:
    n_parts, kept = found.shape[1:3]
    best, waiting = np.empty((n_parts, k, WIDTH)), np.empty((2, 2 * WIDTH, WIDTH))
    counts, fresh = np.empty(WIDTH), np.empty(WIDTH)
    while first < last and not kdtree.is_due(walk):
        _search_strip(tree, walk, strips[first], best, waiting, counts, fresh)
        for part in range(n_parts):
            for rank in range(kept):
                lanes.store(lanes.load(best, part, k - kept + rank), found[first], part, rank)
        first += 1
    return first


@kernel(allocates=False)
def _search_strip(
    tree: KDTree,
    walk: Ints,
    queries: Floats,
    best: Floats,
    waiting: Floats,
    counts: Floats,
    fresh: Floats,
) -> None:
    """Fill ``best``: for each rank, the squares and perhaps the slots, with a lane for each query.

    Candidates are left ``waiting`` until there are enough to insert for all the queries at once.
    """
    for rank in range(best.shape[1]):
        lanes.store(np.inf, best, 0, rank)
    lanes.store(0.0, counts, 0)
    bounds, most = best[0, -1], 0
    kdtree.start(walk)
    while True:
        leaf, asking = kdtree.next_leaf(tree, walk, queries, bounds, walk[:0], 0)
        finished = not asking
        while asking:
            lane, asking = lowest(asking), asking & (asking - 1)
            squares = kdtree.squares_to(tree.strips, leaf, queries, lane)
            lanes.store(squares, fresh, 0)
            nearer, count = below(squares, bounds[lane]), int(counts[lane])
            while nearer:
                i, nearer = lowest(nearer), nearer & (nearer - 1)
                waiting[0, count, lane], waiting[1, count, lane] = fresh[i], leaf * WIDTH + i
                count += 1
            counts[lane], most = count, max(most, count)
        if finished or most >= WIDTH // 2:
            _insert(waiting, counts, most, best)
            most = 0
        if finished:
            return


@kernel(allocates=False)
def _insert(waiting: Floats, counts: Floats, most: int, best: Floats) -> None:
    """Insertion sort in every lane at once: each rank keeps the lesser, and passes the other on."""
    filled = lanes.load(counts, 0)
    lanes.store(0.0, counts, 0)
    for place in range(most):
        square = lanes.if_less(place, filled, lanes.load(waiting, 0, place), np.inf)
        if len(best) == 1:
            for rank in range(best.shape[1]):
                held = lanes.load(best, 0, rank)
                lanes.store(lanes.minimum(square, held), best, 0, rank)
                square = lanes.maximum(square, held)
            continue
        slot = lanes.load(waiting, 1, place)
        for rank in range(best.shape[1]):
            held, held_slot = lanes.load(best, 0, rank), lanes.load(best, 1, rank)
            lanes.store(lanes.minimum(square, held), best, 0, rank)
            lanes.store(lanes.if_less(square, held, slot, held_slot), best, 1, rank)
            slot = lanes.if_less(square, held, held_slot, slot)
            square = lanes.maximum(square, held)

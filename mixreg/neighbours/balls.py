"""The rows within a radius of each query, added up as they are found and never listed."""

from functools import partial

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.neighbours import kdtree
from mixreg.neighbours.kdtree import KDTree, lowest

_NOTHING, _SUM, _LEAST = range(3)


def counts_within(
    tree: KDTree,
    radius: float,
    queries: Floats,
    enough: float = np.inf,
    n_jobs: int | None = None,
) -> Floats:
    """How many rows each query has at ``radius`` or less. A count may stop at ``enough``."""
    return _within(tree, radius, queries, enough, _NOTHING, tree.strips, n_jobs)[:, 0]


def sums_within(
    tree: KDTree, radius: float, queries: Floats, n_jobs: int | None = None
) -> tuple[Floats, Floats]:
    """The number of those rows, and their sum."""
    found = _within(tree, radius, queries, np.inf, _SUM, tree.strips, n_jobs)
    return found[:, 0], found[:, 1:]


def least_within(
    tree: KDTree, radius: float, queries: Floats, labels: Ints, n_jobs: int | None = None
) -> Ints:
    """The least of those rows' ``labels``; -1 if there is no row."""
    by_leaf = tree.by_slot(labels, np.inf).reshape(-1, 1, WIDTH)
    counts, least = _within(tree, radius, queries, np.inf, _LEAST, by_leaf, n_jobs).T
    return np.where(counts > 0, least, -1).astype(np.int64)


def _within(
    tree: KDTree,
    radius: float,
    queries: Floats,
    enough: float,
    job: int,
    values: Floats,
    n_jobs: int | None,
) -> Floats:
    strips = lanes.to_strips(queries, np.inf)
    found = np.zeros((len(strips) * WIDTH, 1 if job == _NOTHING else 1 + values.shape[1]))
    found[:, 1:] = np.inf if job == _LEAST else 0
    limit = np.nextafter(radius * radius, np.inf)
    kdtree.search(
        partial(_search, tree, strips, limit, float(enough), job, values, found), strips, n_jobs
    )
    return found[: len(queries)]


@kernel()
def _search(
    tree: KDTree,
    strips: Floats,
    limit: float,
    enough: float,
    job: int,
    values: Floats,
    found: Floats,
    walk: Ints,
    first: int,
    last: int,
) -> int:
    bounds = np.empty(WIDTH)
    while first < last and not kdtree.is_due(walk):
        lanes.store(limit, bounds, 0)
        own = found[first * WIDTH :]
        _search_strip(tree, walk, strips[first], bounds, enough, job, values, own)
        first += 1
    return first


@kernel(allocates=False)
def _search_strip(
    tree: KDTree,
    walk: Ints,
    queries: Floats,
    bounds: Floats,
    enough: float,
    job: int,
    values: Floats,
    found: Floats,
) -> None:
    kdtree.start(walk)
    while True:
        leaf, asking = kdtree.next_leaf(tree, walk, queries, bounds, walk[:0], 0)
        if not asking:
            return
        while asking:
            lane, asking = lowest(asking), asking & (asking - 1)
            squares, limit = kdtree.squares_to(tree.strips, leaf, queries, lane), bounds[lane]
            count = lanes.total(lanes.if_less(squares, limit, 1.0, 0.0))
            found[lane, 0] += count
            bounds[lane] = limit if found[lane, 0] < enough else 0.0
            if job == _SUM and count:
                for j in range(values.shape[1]):
                    terms = lanes.if_less(squares, limit, lanes.load(values, leaf, j), 0.0)
                    found[lane, 1 + j] += lanes.total(terms)
            elif job == _LEAST:
                labels = lanes.if_less(squares, limit, lanes.load(values, leaf), np.inf)
                found[lane, 1] = min(found[lane, 1], lanes.smallest(labels))

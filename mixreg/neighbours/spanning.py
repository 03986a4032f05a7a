"""The minimum spanning tree of a table or of any distances, by the quicker of two algorithms."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.distances import sweeps
from mixreg.distances.compiling import SWEEP, pointer
from mixreg.distances.condensed import Distances, square
from mixreg.distances.table import TableDistances
from mixreg.neighbours.boruvka import boruvka
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.nearest import core_squares
from mixreg.neighbours.prim import prim


class SpanningTree(NamedTuple):
    """The n − 1 links that join n rows most cheaply, shortest first."""

    ends: Ints
    """Links x 2 rows."""
    lengths: Floats
    cores: Floats
    """Each row's distance to its ``min_samples``-th nearest, counting itself."""


def spanning_tree(
    rows: Floats | Distances,
    min_samples: int = 1,
    n_jobs: int | None = None,
    *,
    by_prim: bool = False,
) -> SpanningTree:
    """The minimum spanning tree. It does not depend on ``n_jobs``, even where lengths are tied.

    Parameters
    ----------
    rows : ndarray of shape (n_rows, n_columns), or Distances
        Finite rows with Euclidean distances, or the result of `DistanceClusterer.read_distances`.
    min_samples : int, default=1
        Above 1, a link's length is its mutual reachability (Campello et al. 2013): the largest of
        the distance and the two rows' core distances. At most the number of rows.
    n_jobs : int, optional
        The number of threads; by default all cores.
    by_prim : bool, default=False
        Use Prim's algorithm, for its order among ties, even where a k-d tree is quicker.

    Returns
    -------
    SpanningTree
    """
    swept = isinstance(rows, TableDistances) and rows.all_by_sweep
    if isinstance(rows, TableDistances) and swept and rows.metric.name == "euclidean":
        rows = rows.values
    if isinstance(rows, np.ndarray):
        ends, lengths, cores = _euclidean(rows, min_samples, by_prim, n_jobs)
    elif isinstance(rows, TableDistances) and swept and min_samples == 1:
        cores = np.zeros(len(rows.values))
        ends, lengths = prim(rows.values, rows.sweep, cores)
    else:
        matrix = np.require(square(rows, n_jobs), np.float64, ["C", "W"])
        cores = np.array([np.partition(row, min_samples - 1)[min_samples - 1] for row in matrix])
        ends, lengths = prim(matrix, None, cores)
    rising = lengths.argsort()
    return SpanningTree(ends.take(rising, axis=0), lengths[rising], cores)


def tree_helps(n: int, d: int) -> bool:
    """Whether a k-d tree rules out enough pairs of n rows in d columns to beat Prim's algorithm.

    Prim's also keeps short tables, where it is quick enough and breaks ties as scikit-learn does.
    """
    return bool(n > max(4000, 50 * 2**d))


def _euclidean(
    values: Floats, k: int, by_prim: bool, n_jobs: int | None
) -> tuple[Ints, Floats, Floats]:
    values = np.require(values, np.float64, ["C", "W"])
    tree = cache(partial(kd_tree, values, n_jobs))
    squares = np.zeros(len(values)) if k == 1 else core_squares(tree(), k, None, n_jobs)
    cores = np.sqrt(squares)
    if by_prim or not tree_helps(*values.shape):
        return *prim(values, pointer(sweeps.euclidean, SWEEP, "metric 'euclidean'"), cores), cores
    slots, costs = boruvka(tree(), tree().by_slot(squares, np.inf), n_jobs)
    return tree().order[slots], np.sqrt(costs), cores

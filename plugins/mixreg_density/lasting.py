"""HDBSCAN's choice of the clusters that last longest as the density level λ = 1 / distance rises.

Links of equal cost break together, so the result does not depend on the order of the rows.
"""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg_density.links import Forest, root_of


def lasting_clusters(forest: Forest, least_size: int) -> tuple[Ints, Floats]:
    """Each row's cluster or -1, and its last level as a share of its cluster's."""
    n, order = len(forest.groups), np.argsort(forest.costs)
    levels = np.append(np.full(n, np.nan), _levels(forest.costs[order]))
    parents, sizes = np.arange(2 * n - 1), np.ones(2 * n - 1, np.int64)
    _merge(forest.ends[order], levels, parents.copy(), parents, sizes)
    large = sizes >= least_size
    n_large_parts = np.bincount(
        parents[:-1][(large & (levels != levels[parents]))[:-1]], None, 2 * n
    )
    homes, exits = np.zeros(2 * n - 1, np.int64), np.empty(2 * n - 1)
    clusters = np.zeros((2 * n // least_size + 1, 4))
    count = _condense(parents, sizes, levels, least_size, n_large_parts, homes, exits, clusters)
    above, _, masses, ends = clusters[:count].T
    labels = _most_stable(above.astype(np.int64).tolist(), masses.tolist())[homes[:n]]
    with np.errstate(invalid="ignore"):
        shares = np.where(exits[:n] >= ends[labels], 1, exits[:n] / ends[labels])
    return labels, np.where(labels < 0, 0, shares)


def _levels(costs: Floats) -> Floats:
    """λ for sorted costs. Those that differ by rounding alone, as on a grid, get one level."""
    firsts = np.append(True, costs[1:] > costs[:-1] * (1 + 1e-10))
    with np.errstate(divide="ignore"):
        return 1 / np.sqrt(np.maximum.accumulate(costs * firsts))


@kernel()
def _merge(ends: Ints, levels: Floats, roots: Ints, parents: Ints, sizes: Ints) -> None:
    """The single-linkage tree: rows, then a node for each link. Of nodes that are joined at one
    level, the top one becomes the parent of all their parts."""
    n = len(ends) + 1
    for node in range(n, 2 * n - 1):
        a, b = root_of(roots, ends[node - n, 0]), root_of(roots, ends[node - n, 1])
        roots[a] = roots[b] = parents[a] = parents[b] = node
        sizes[node] = sizes[a] + sizes[b]
    for node in range(2 * n - 3, -1, -1):
        if levels[parents[node]] == levels[parents[parents[node]]]:
            parents[node] = parents[parents[node]]


@kernel()
def _condense(
    parents: Ints,
    sizes: Ints,
    levels: Floats,
    least_size: int,
    n_large_parts: Ints,
    homes: Ints,
    exits: Floats,
    clusters: Floats,
) -> int:
    """From the top: a cluster sheds its small parts, and ends when it has not one large part.

    Each node gets its last cluster, and a small one the level at which it left. A row of
    ``clusters`` is a parent, a first level, the excess of mass Σ (exit − first), and a last level.
    """
    count = 1
    for node in range(len(parents) - 2, -1, -1):
        parent = parents[node]
        home, level = homes[parent], levels[parent]
        homes[node], exits[node] = home, level
        if sizes[parent] < least_size and parent < len(parents) - 1:
            exits[node] = exits[parent]
        elif levels[node] != level and (sizes[node] < least_size or n_large_parts[parent] > 1):
            clusters[home, 2] += sizes[node] * (level - clusters[home, 1])
            clusters[home, 3] = max(clusters[home, 3], level)
            if sizes[node] >= least_size:
                clusters[count, 0], clusters[count, 1], homes[node] = home, level, count
                count += 1
    return count


def _most_stable(parents: list[int], masses: list[float]) -> Ints:
    """For each cluster, the chosen one that holds it, or -1. The whole table is never chosen."""
    below, chosen = [0.0] * len(parents), [-1] * len(parents)
    for cluster in range(len(parents) - 1, 0, -1):
        below[parents[cluster]] += max(masses[cluster], below[cluster])
    for cluster in range(1, len(parents)):
        own = cluster if masses[cluster] >= below[cluster] else -1
        chosen[cluster] = own if chosen[parents[cluster]] < 0 else chosen[parents[cluster]]
    return np.array(chosen)

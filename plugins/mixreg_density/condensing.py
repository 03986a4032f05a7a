"""HDBSCAN's choice of the clusters that last longest as the density level λ = 1 / distance rises.

Row i is node i of the single-linkage tree, and link s of the spanning tree makes node n + s.
"""

from typing import NamedTuple

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.neighbours.kdtree import root_of
from mixreg.neighbours.spanning import SpanningTree


class Condensed(NamedTuple):
    """By node."""

    parts: Ints
    sizes: Ints
    levels: Floats
    """The λ at which the node comes apart."""
    peaks: Floats
    """The least core distance of its rows."""
    splits: Bools
    """Whether both of its parts are clusters."""
    chosen: Bools
    """Whether it is a cluster with as much excess mass as any choice of those within it."""
    ends: Floats
    """The λ at which its cluster splits, or runs out of rows."""


def condensed(tree: SpanningTree, least_size: int, clearances: Floats) -> Condensed:
    """A part is a cluster if it has ``least_size`` rows, and its link exceeds one's clearance."""
    n = len(tree.cores)
    with np.errstate(divide="ignore"):
        levels = np.append(np.zeros(n), 1 / tree.lengths)
    splits, chosen = np.zeros((2, 2 * n - 1), bool)
    parts, sizes = np.zeros((2 * n - 1, 2), np.int64), np.ones(2 * n - 1, np.int64)
    peaks = np.append(tree.cores, tree.lengths)
    nodes = Condensed(parts, sizes, levels, peaks, splits, chosen, levels.copy())
    roots, clearances = np.arange(2 * n - 1), np.append(clearances, tree.lengths)
    masses, inner_masses = np.zeros((2, 2 * n - 1))
    _merge(tree.ends, tree.lengths, least_size, nodes, roots, clearances, masses, inner_masses)
    return nodes


def lasting_clusters(nodes: Condensed, least_size: int) -> tuple[Ints, Floats]:
    """Each row's cluster or -1, and the λ at which it leaves as a share of its cluster's last."""
    count = len(nodes.sizes)
    homes, places, exits = np.full(count, -1), np.zeros((2, count), np.int64), np.zeros(count)
    homes[-1] = count - 1 if nodes.chosen[-1] else -1
    _descend(nodes, least_size, homes, places, exits)
    # Clusters are numbered level by level, from the left.
    clusters = np.flatnonzero(homes == np.arange(count))
    numbers = np.full(count + 1, -1)
    numbers[clusters[np.lexsort(places[:, clusters])]] = np.arange(len(clusters))
    homes, exits = homes[: count // 2 + 1], exits[: count // 2 + 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.where(exits >= nodes.ends[homes], 1, exits / nodes.ends[homes])
    return numbers[homes], np.where(homes < 0, 0, shares)


@kernel(allocates=False)
def _merge(
    links: Ints,
    lengths: Floats,
    least_size: int,
    nodes: Condensed,
    roots: Ints,
    clearances: Floats,
    masses: Floats,
    inner_masses: Floats,
) -> None:
    """From the rows up. A cluster's excess mass is ∫ size dλ, from its birth to its end.

    ``inner_masses`` has the most that a choice among the clusters within a node can add up to.
    """
    parts, sizes, levels, peaks, splits, chosen, ends = nodes
    for step in range(len(links)):
        node = len(links) + 1 + step
        a, b = root_of(roots, links[step, 0]), root_of(roots, links[step, 1])
        parts[node, 0], parts[node, 1], roots[a], roots[b] = a, b, node, node
        sizes[node], clearances[node] = sizes[a] + sizes[b], min(clearances[a], clearances[b])
        peaks[node] = min(peaks[a], peaks[b])
        large = min(sizes[a], sizes[b]) >= least_size
        splits[node] = large and max(clearances[a], clearances[b]) < lengths[step]
        for part in (a, b):
            if sizes[part] < least_size:
                continue
            if levels[part] > levels[node]:
                masses[part] += sizes[part] * (levels[part] - levels[node])
            if splits[node]:
                chosen[part] = masses[part] >= inner_masses[part]
                inner_masses[node] += max(masses[part], inner_masses[part])
            else:
                masses[node] += masses[part]
                inner_masses[node] += inner_masses[part]
                ends[node] = max(ends[node], ends[part])


@kernel(allocates=False)
def _descend(nodes: Condensed, least_size: int, homes: Ints, places: Ints, exits: Floats) -> None:
    """From the root down: each node's first chosen ancestor, its offset and depth, and the λ at
    which it was last in a part of ``least_size`` rows."""
    parts, sizes, levels, _, _, chosen, _ = nodes
    for node in range(len(sizes) - 1, len(sizes) // 2, -1):
        for side in range(2):
            part = parts[node, side]
            homes[part] = part if homes[node] < 0 and chosen[part] else homes[node]
            places[0, part] = places[0, node] + side * sizes[parts[node, 0]]
            places[1, part] = places[1, node] + 1
            exits[part] = levels[node] if sizes[node] >= least_size else exits[node]

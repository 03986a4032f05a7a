"""Ward's linkage from cluster means, by chains of nearest neighbours.

Clusters a and b merge at height² = 2 |mean a − mean b|² / (1/n_a + 1/n_b). A merge brings no
cluster nearer, so two clusters that are each other's nearest can merge at once, in any order.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.compute.progress import progress_bar
from mixreg.distances.table import TableDistances
from mixreg_hclust.stored_data.means import (
    Clusters,
    Slots,
    arrange,
    from_means,
    merge,
    merges_until_rearranged,
    search,
    searches_at_once,
)
from mixreg_hclust.tree.coding import Merges, has_ties


class _Chain(NamedTuple):
    """Slots, each the nearest to the one before, at ``links``; and whether another was as near."""

    slots: Ints
    links: Floats
    tied: Ints
    holds: Ints
    counters: Ints
    """The length of the chain, the merges made, and those of them that had a tie."""


def ward_on_distances(rows: TableDistances, ties_as_in_r: bool) -> Merges | None:
    """ward.D2 on Euclidean distances. R's choice among ties needs the matrix's very rounding."""
    return from_means(rows, ("euclidean",), partial(_ward, give_up_on_ties=ties_as_in_r))


def ward_on_squares(rows: TableDistances, ties_as_in_r: bool) -> Merges | None:
    """ward.D on squared Euclidean distances: the same tree, with squared heights."""
    return from_means(rows, ("sqeuclidean",), partial(_ward, give_up_on_ties=ties_as_in_r))


def _ward(clusters: Clusters, give_up_on_ties: bool) -> Merges | None:
    n = len(clusters.rows)
    counters = np.zeros(3, np.int64)
    with progress_bar("Merging", n) as report:
        while (n_open := n - counters[1]) > 1:
            slots = arrange(clusters, by_size=True)
            places, tied, holds = np.zeros((3, n_open), np.int64)
            chain = _Chain(places, np.zeros(n_open), tied, holds, counters)
            counters[0] = 0
            until = merges_until_rearranged(n, n_open)
            while counters[1] < until:
                stop_if_cancelled()
                _follow_chain(clusters, slots, chain, until, searches_at_once(slots))
                if give_up_on_ties and counters[2]:
                    return None
                report(counters[1])
    rising = clusters.heights.argsort(kind="stable")
    pairs, heights = clusters.pairs[rising], clusters.heights[rising]
    in_doubt = bool(counters[2] or has_ties(np.r_[0.0, heights]))
    if in_doubt and give_up_on_ties:
        return None
    return Merges(pairs, heights, int(counters[2]), ties_as_in_r=not in_doubt)


@kernel()
def _follow_chain(clusters: Clusters, slots: Slots, chain: _Chain, until: int, steps: int) -> None:
    """Search ``steps`` times, or until ``until`` merges are made."""
    length, n_merged, n_tied = chain.counters[0], chain.counters[1], chain.counters[2]
    x, bounds = np.empty(len(clusters.centre)), np.empty(len(slots.largest_inverse))
    found = np.empty(WIDTH)
    first_open = 0
    for _ in range(steps):
        if n_merged == until:
            break
        if length == 0:
            while clusters.sizes[slots.names[first_open]] == 0:
                first_open += 1
            chain.slots[0], chain.links[0], chain.holds[first_open] = first_open, math.inf, True
            length = 1
        top = chain.slots[length - 1]
        link, nearest, chain.tied[length - 1], _ = search(
            slots, top, len(slots.means), True, x, bounds, found
        )
        if link < chain.links[length - 1] and not chain.holds[nearest]:
            chain.slots[length], chain.links[length], chain.holds[nearest] = nearest, link, True
            length += 1
        else:
            length -= 2
            below = chain.slots[length]
            n_a, n_b = clusters.sizes[slots.names[below]], clusters.sizes[slots.names[top]]
            share = n_b / (n_a + n_b)
            squares = merge(clusters, slots, below, top, share, n_merged)
            clusters.heights[n_merged] = math.sqrt(2 * n_a * share * squares)
            slots.inverse_sizes[below] = 1 / (n_a + n_b)
            chain.holds[below] = False
            n_tied += chain.tied[length] | chain.tied[length + 1]
            n_merged += 1
    chain.counters[0], chain.counters[1], chain.counters[2] = length, n_merged, n_tied

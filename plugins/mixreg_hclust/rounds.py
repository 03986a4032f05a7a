"""Agglomeration in rounds, for linkages whose merges may come in any order.

One merge at a time walks down two columns of the matrix, a cache miss at every step. A round
merges all clusters that are each other's nearest, row by row, and then closes up the matrix.
Without ties the tree is unique, so it is R's; at the first tie this route gives up.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from mixreg import Linkage, lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg.parallel import map_threads
from mixreg_hclust.agglomeration import agglomerate, first_smallest
from mixreg_hclust.distances import row_offsets
from mixreg_hclust.pointers import INDICES, ROW, UPDATE, driver, pointer
from mixreg_hclust.prefetch import prefetch
from mixreg_hclust.tree import TIE, Merges, has_ties

_LEAST_SHARE = 0.04
"""With fewer merges for each cluster than this, a round saves less than closing up costs."""
_FEWEST_CLUSTERS = 400
_UPDATES_AT_ONCE = 2**18
_CELLS_AT_ONCE = 2**21
_MOST_PARTS = 32
_TILE = 32
_LINE = 8


def agglomerate_in_rounds(
    matrix: Callable[[], Floats], n: int, linkage: Linkage, n_jobs: int | None
) -> Merges:
    """R's tree for the condensed ``matrix()``, which is asked for again if a tie shows late."""
    distances = matrix()
    names, sizes, kept, offsets = np.arange(n), np.ones(n), np.arange(n), row_offsets(n)
    found: list[Merges] = []
    while True:
        offsets, a, b, heights = _close_up(distances, offsets, kept, n_jobs)
        names, sizes = names[kept], sizes[kept]
        m = len(names)
        tied = has_ties(np.sort(heights))
        if m < _FEWEST_CLUSTERS or len(a) < _LEAST_SHARE * m or (tied and not found):
            last = agglomerate(distances, offsets, sizes, linkage)
            if not found:
                return last
            found.append(Merges(names[last.pairs], last.heights))
            tied = last.n_tied > 0
            break
        tied = tied or _merge_pairs(distances, offsets, sizes, a, b, heights, linkage, n_jobs)
        if tied:
            break
        found.append(Merges(np.column_stack([names[a], names[b]]), heights))
        sizes[a] += sizes[b]
        kept = np.delete(np.arange(m), b)

    if not tied:
        heights = np.concatenate([each.heights for each in found])
        rising = heights.argsort()
        if not has_ties(heights[rising]):
            return Merges(np.vstack([each.pairs for each in found])[rising], heights[rising])
    del distances
    return agglomerate(matrix(), row_offsets(n), np.ones(n), linkage)


def _close_up(
    distances: Floats, old_offsets: Ints, kept: Ints, n_jobs: int | None
) -> tuple[Ints, Ints, Ints, Floats]:
    """Shrink the matrix to ``kept``. Return its offsets, and the mutually nearest a < b."""
    m = len(kept)
    # A row shrinks towards its own start, so rows can be moved side by side.
    offsets = old_offsets[kept] + kept - np.arange(m)
    closed = np.where(np.arange(m + WIDTH) < m, 0.0, np.inf)
    to_later, partners = np.empty(m), np.empty(m, np.int64)
    n_parts = min(_MOST_PARTS, 1 + m * m // _CELLS_AT_ONCE)
    by_part = np.full((n_parts, m + WIDTH), np.inf)
    state = distances, old_offsets, offsets, kept, closed, to_later, partners
    map_threads(
        lambda part: _move_and_scan(*state, by_part[part], part, n_parts), range(n_parts), n_jobs
    )
    to_earlier = by_part.min(axis=0)
    nearest = np.minimum(to_earlier[:m], to_later)
    a = np.flatnonzero((to_later == nearest) & (to_later == nearest[partners]))
    return offsets, a, partners[a], to_later[a]


def _merge_pairs(
    distances: Floats,
    offsets: Ints,
    sizes: Floats,
    a: Ints,
    b: Ints,
    heights: Floats,
    linkage: Linkage,
    n_jobs: int | None,
) -> bool:
    """Write each union's distances over those of its ``a``. Return whether any pair had a rival."""
    m = len(sizes)
    state = distances, offsets, sizes, np.delete(np.arange(m), np.r_[a, b]), a, b, heights
    kinds = ROW, INDICES, ROW, INDICES, INDICES, INDICES, ROW
    merge = driver(_update_part, *kinds, ROW, UPDATE, int64, int64)
    update = pointer(linkage.update, UPDATE, f"linkage {linkage.name!r}")
    limits, n_parts = heights * (1 + TIE), 1 + m * len(a) // _UPDATES_AT_ONCE
    rivals = map_threads(
        lambda part: merge(*state, limits, update, part, n_parts), range(n_parts), n_jobs
    )
    return any(rivals)


@kernel()
def _move_and_scan(
    distances: Floats,
    old_offsets: Ints,
    offsets: Ints,
    kept: Ints,
    closed: Floats,
    to_later: Floats,
    partners: Ints,
    to_earlier: Floats,
    part: int,
    n_parts: int,
) -> None:
    m = len(kept)
    for i in range(part, m, n_parts):
        source, row = old_offsets[kept[i]], offsets[i]
        if m < len(old_offsets):
            for j in range(i + 1, m):
                distances[uint64(row + j)] = distances[uint64(source + kept[uint64(j)])]
        for j in range(i + 1, m, WIDTH):
            least = lanes.minimum(lanes.load(distances, row + j), lanes.load(to_earlier, j))
            lanes.store(least, to_earlier, j)
        to_later[i], partners[i] = first_smallest(distances, row, closed, i + 1, m)


@kernel()
def _cell(offsets: Ints, i: int, j: int) -> Any:
    return uint64(offsets[uint64(min(i, j))] + max(i, j))


def _update_part(
    distances: Floats,
    offsets: Ints,
    sizes: Floats,
    others: Ints,
    a: Ints,
    b: Ints,
    heights: Floats,
    limits: Floats,
    update: Any,
    part: int,
    n_parts: int,
) -> int:
    """One share of a round's updates. Return how many distances were within a pair's limit."""
    n_rivals = 0
    # From a cluster that does not merge to the pairs that end after it, along its own row.
    start, stop = len(others) * part // n_parts, len(others) * (part + 1) // n_parts
    ahead, n_ahead = np.empty(len(a), np.int64), 0
    for place in range(start, stop):
        k = others[place]
        if (place - start) % _TILE == 0:
            n_ahead = 0
            for p in range(len(a)):
                ahead[n_ahead] = p
                n_ahead += b[p] > k
        following = others[min(place + 1, stop - 1)]
        line, end = offsets[following] + following, offsets[following] + len(sizes)
        for i in range(n_ahead):
            prefetch(distances, min(line + _LINE * i, end))
            q = uint64(ahead[uint64(i)])
            if b[q] > k:
                ak = _cell(offsets, a[q], k)
                prefetch(distances, int64(ak) + _LINE)
                d_ak, d_bk = distances[ak], distances[uint64(offsets[k] + b[q])]
                n_rivals += min(d_ak, d_bk) <= limits[q]
                n_a, n_b = sizes[uint64(a[q])], sizes[uint64(b[q])]
                distances[ak] = update(d_ak, d_bk, heights[q], n_a, n_b, sizes[k])

    # From a pair to the clusters after it, along the pair's rows, and to the later pairs.
    for p in range(part, len(a), n_parts):
        i, j, height, limit = a[p], b[p], heights[p], limits[p]
        n_i, n_j, row_i, row_j = sizes[i], sizes[j], offsets[i], offsets[j]
        for place in range(len(others) - 1, -1, -1):
            k = others[uint64(place)]
            if k < j:
                break
            d_ik, d_jk = distances[uint64(row_i + k)], distances[uint64(row_j + k)]
            n_rivals += min(d_ik, d_jk) <= limit
            distances[uint64(row_i + k)] = update(d_ik, d_jk, height, n_i, n_j, sizes[uint64(k)])
        for r in range(p + 1, len(a)):
            soon = min(r + _LINE, len(a) - 1)
            prefetch(distances, int64(_cell(offsets, j, a[soon])))
            prefetch(distances, int64(_cell(offsets, j, b[soon])))
            u, v = a[r], b[r]
            d_iu, d_ju = distances[uint64(row_i + u)], distances[_cell(offsets, j, u)]
            d_iv, d_jv = distances[uint64(row_i + v)], distances[_cell(offsets, j, v)]
            n_rivals += min(min(d_iu, d_ju), min(d_iv, d_jv)) <= max(limit, limits[r])
            to_u = update(d_iu, d_ju, height, n_i, n_j, sizes[u])
            to_v = update(d_iv, d_jv, height, n_i, n_j, sizes[v])
            distances[uint64(row_i + u)] = update(
                to_u, to_v, heights[r], sizes[u], sizes[v], n_i + n_j
            )
    return n_rivals

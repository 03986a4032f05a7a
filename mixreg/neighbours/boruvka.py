"""Borůvka's algorithm on a k-d tree: in each round, every group takes its cheapest link out.

A link costs the largest of its squared length and the squared core distances of its ends. As groups
grow, a row's cheapest link can only cost more, so its last cost is a floor for the next search,
and no search is needed while its last target is still outside.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.neighbours import kdtree
from mixreg.neighbours.kdtree import KDTree, below, lowest, root_of

_MIXED = -1
_RECENT = 256


class _Forest(NamedTuple):
    """By slot of the tree, but for `marks`. A group goes by the slot of one of its rows."""

    cores: Floats
    parents: Ints
    groups: Floats
    """The roots of `parents`, as floats for the sake of lanes."""
    marks: Ints
    """For each node, the group that has all its rows, or `_MIXED`."""
    costs: Floats
    targets: Ints
    """The other end of the row's cheapest link; -1 if its cost is only a floor."""
    least: Floats
    """The cost of the group's cheapest known link."""
    chosen: Ints
    """The row that has that link."""


def boruvka(tree: KDTree, cores: Floats, n_jobs: int | None) -> tuple[Ints, Floats]:
    """The slots that each link joins, and its cost. ``cores`` are squared, and ∞ in spare slots."""
    ends, costs, _ = _rounds(tree, cores, np.inf, n_jobs)
    if len(costs) < len(tree.order) - 1:
        raise OverflowError("The distances between the rows are not finite.")
    return ends, costs


def connected_groups(tree: KDTree, radius: float, n_jobs: int | None = None) -> Ints:
    """For each row, a name that it shares with all that steps of ``radius`` or less can reach."""
    square = radius * radius  # As every link then costs this, a search ends at the first.
    cores = tree.by_slot(np.full(len(tree.order), square), np.inf)
    return tree.by_row(_rounds(tree, cores, np.nextafter(square, np.inf), n_jobs)[2])


def _rounds(
    tree: KDTree, cores: Floats, limit: float, n_jobs: int | None
) -> tuple[Ints, Floats, Ints]:
    """The ends and costs of the links that cost less than ``limit``, and each slot's group."""
    n, size = len(tree.order), len(cores)
    forest = _Forest(
        cores=cores,
        parents=np.arange(size),
        groups=np.zeros(size),
        marks=np.empty(len(tree.boxes), np.int64),
        costs=cores.copy(),
        targets=np.full(size, -1),
        least=np.zeros(size),
        chosen=np.empty(size, np.int64),
    )
    ends, costs, before, count = np.empty((n - 1, 2), np.int64), np.empty(n - 1), -1, 0
    _regroup(forest, n, limit)
    while before < count < n - 1:
        kdtree.search(partial(_search, tree, forest), tree.strips, n_jobs)
        before, count = count, _link(forest, n, ends, costs, count)
        _regroup(forest, n, limit)
    return ends[:count], costs[:count], forest.parents


@kernel(allocates=False)
def _regroup(forest: _Forest, n: int, limit: float) -> None:
    """Name the group of each row and node, and forget the links that now lie within a group."""
    _, parents, groups, marks, costs, targets, least, _ = forest
    for row in range(n):  # A parent comes before its child, and so has its root already.
        parents[row] = parents[parents[row]]
        groups[row], least[row] = parents[row], limit
    for row in range(n):
        outside = (targets[row] >= 0) & (parents[targets[row]] != parents[row])
        targets[row] = targets[row] if outside else -1
        least[parents[row]] = min(least[parents[row]], costs[row] if outside else np.inf)
    n_inner = len(marks) // 2
    for node in range(len(marks) - 1, 0, -1):
        marks[node], row = _MIXED, (node - n_inner) * WIDTH
        if node < n_inner and marks[2 * node] == marks[2 * node + 1]:
            marks[node] = marks[2 * node]
        elif 0 <= row <= n - WIDTH and not _strangers(groups, row, groups[row]):
            marks[node] = parents[row]


@kernel(inline="always")
def _strangers(groups: Floats, first: int, group: float) -> int:
    return below(0.0, lanes.absolute(lanes.load(groups, first) - group))


@kernel()
def _search(tree: KDTree, forest: _Forest, walk: Ints, first: int, last: int) -> int:
    bounds, owners, cheapest = np.empty(WIDTH), np.empty(_RECENT, np.int64), np.empty(_RECENT)
    for place in range(_RECENT):
        owners[place] = -1
    while first < last and not kdtree.is_due(walk):
        _search_leaf(tree, forest, walk, first, bounds, owners, cheapest)
        first += 1
    return first


@kernel(allocates=False)
def _search_leaf(
    tree: KDTree,
    forest: _Forest,
    walk: Ints,
    own: int,
    bounds: Floats,
    owners: Ints,
    cheapest: Floats,
) -> None:
    """Find the cheapest link of each row of a leaf, if it can beat the best of the row's group.

    ``cheapest`` has the best of recent groups, the ``owners``. It is this call's own, so that
    threads cannot change which of two equal links is found.
    """
    cores, parents, groups, marks, costs, targets, least, _ = forest
    queries, active = tree.strips[own], 0
    for lane in range(WIDTH):
        row = own * WIDTH + lane
        group, place = parents[row], parents[row] & (_RECENT - 1)
        best = min(least[group], cheapest[place] if owners[place] == group else np.inf)
        wanted = (targets[row] < 0) & (costs[row] < best)
        bounds[lane], active = best if wanted else 0.0, active | wanted << lane
    mark = marks[len(tree.splits) + own]
    kdtree.start(walk)
    while active:
        leaf, asking = kdtree.next_leaf(
            tree, walk, queries, bounds, marks, mark if mark != _MIXED else _MIXED - 1
        )
        if not asking:
            break
        while asking:
            lane, asking = lowest(asking), asking & (asking - 1)
            row = own * WIDTH + lane
            if marks[len(tree.splits) + leaf] == parents[row]:
                continue
            squares = kdtree.squares_to(tree.strips, leaf, queries, lane)
            links = lanes.maximum(squares, lanes.load(cores, leaf * WIDTH))
            apart = lanes.absolute(lanes.load(groups, leaf * WIDTH) - groups[row])
            links = lanes.if_less(0.0, apart, links, np.inf)
            cost = lanes.smallest(links)
            if cost < bounds[lane]:
                targets[row] = leaf * WIDTH + lowest(~below(cost, links))
                bounds[lane] = cost if cost > costs[row] else 0.0  # Nothing beats the floor.
    while active:
        lane, active = lowest(active), active & (active - 1)
        row = own * WIDTH + lane
        costs[row] = max(costs[row], bounds[lane])
        group, place = parents[row], parents[row] & (_RECENT - 1)
        if targets[row] >= 0 and (owners[place] != group or costs[row] < cheapest[place]):
            owners[place], cheapest[place] = group, costs[row]


@kernel(allocates=False)
def _link(forest: _Forest, n: int, ends: Ints, link_costs: Floats, count: int) -> int:
    """Add each group's cheapest link unless it closes a loop, and return the number of links."""
    _, parents, groups, _, costs, targets, least, chosen = forest
    for row in range(n):  # A group's own row is its first.
        group = parents[row]
        if group == row:
            least[row] = np.inf
        better = (targets[row] >= 0) & (costs[row] < least[group])
        least[group] = costs[row] if better else least[group]
        chosen[group] = row if better else chosen[group]
    for group in range(n):
        if groups[group] == group and least[group] < np.inf:
            row = chosen[group]
            a, b = root_of(parents, row), root_of(parents, targets[row])
            if a != b:
                parents[max(a, b)] = min(a, b)
                ends[count, 0], ends[count, 1], link_costs[count] = row, targets[row], costs[row]
                count += 1
    return count

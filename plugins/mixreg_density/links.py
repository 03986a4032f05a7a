"""Cheapest links between the rows of a k-d tree, and the spanning forest that they make.

A link's cost is the largest of its squared length and the squared core radii of its two ends: the
mutual reachability of Campello et al. (2013). A row with an infinite core radius has no links.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH
from mixreg_density.kdtree import (
    DEEPEST,
    Tree,
    any_less,
    as_strips,
    each_strip,
    is_leaf,
    push_children,
    to_box,
    to_row,
)

_SLOTS = 512


class Forest(NamedTuple):
    ends: Ints
    """Links x 2 rows of the tree."""
    costs: Floats
    groups: Ints
    """For each row, one row that stands for all that are linked to it."""


def spanning_forest(tree: Tree, cores: Floats, radius: float, n_jobs: int | None) -> Forest:
    """Borůvka's rounds: each group takes its cheapest link of at most the squared ``radius``."""
    n, strips = len(cores), as_strips(tree.points)
    forest = Forest(np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.arange(n))
    costs, n_links, before = cores, 0, -1
    while before < n_links < n - 1:
        groups = forest.groups
        # As groups grow, a row's cheapest way out can only cost more.
        costs, targets = _cheapest(tree, cores, groups, strips, costs, groups, radius, n_jobs)
        before, n_links = n_links, _join(forest, n_links, costs, targets)
    return Forest(forest.ends[:n_links], forest.costs[:n_links], forest.groups)


def cheapest_rows(
    tree: Tree, cores: Floats, queries: Floats, radius: float, n_jobs: int | None
) -> Ints:
    """For each query, the row of the tree that is cheapest to link to; -1 if none is in reach."""
    floors, apart = np.zeros(len(queries)), len(cores) + np.arange(len(queries))
    groups = np.zeros(len(cores), np.int64)
    return _cheapest(tree, cores, groups, as_strips(queries), floors, apart, radius, n_jobs)[1]


@kernel(inline="always")
def root_of(parents: Ints, row: int) -> int:
    """The row that stands for this one's group. The path to it is halved on the way."""
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


def _cheapest(
    tree: Tree,
    cores: Floats,
    groups: Ints,
    strips: Floats,
    floors: Floats,
    own_groups: Ints,
    radius: float,
    n_jobs: int | None,
) -> tuple[Floats, Ints]:
    """Each query's cheapest link out of its own group: the cost, at least its floor, and the row.

    Where another query of the group does as well, the row may be -1 and the cost a lower bound.
    """
    n, padded = len(floors), len(strips) * WIDTH
    costs, own, targets = np.full(padded, np.inf), np.zeros(padded), np.empty(padded)
    costs[:n], own[:n] = floors, own_groups
    nodes, limit = _summarise(tree.spans, cores, groups), np.nextafter(radius, np.inf)
    walk = partial(_search, tree, cores, groups, nodes, strips, own, limit, costs, targets)
    each_strip(walk, tree, len(strips), n_jobs, 4)
    return costs[:n], targets[:n].astype(np.int64)


@kernel()
def _summarise(spans: Ints, cores: Floats, groups: Ints) -> Floats:
    """For each node, over its rows that have links: the least core, least and greatest group."""
    nodes = np.empty((len(spans), 3))
    for node in range(len(spans) - 1, 0, -1):
        core, low, high = np.inf, np.inf, -np.inf
        if is_leaf(spans, node):
            for row in range(spans[node, 0], spans[node, 1]):
                if cores[row] < np.inf:
                    group = float(groups[row])
                    core, low, high = min(core, cores[row]), min(low, group), max(high, group)
        else:
            for child in range(2 * node, 2 * node + 2):
                core, low = min(core, nodes[child, 0]), min(low, nodes[child, 1])
                high = max(high, nodes[child, 2])
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = core, low, high
    return nodes


@kernel(inline="always")
def _cost(
    squares: lanes.Lanes, limit: float, least: lanes.Lanes, difference: lanes.Lanes
) -> lanes.Lanes:
    """Infinite if the link is too long, or if the two groups' numbers have no ``difference``."""
    cost = lanes.if_less(squares, limit, lanes.maximum(squares, least), np.inf)
    return lanes.if_less(lanes.absolute(difference), 0.5, np.inf, cost)


@kernel()
def _search(
    tree: Tree,
    cores: Floats,
    groups: Ints,
    nodes: Floats,
    strips: Floats,
    own_groups: Floats,
    limit: float,
    costs: Floats,
    targets: Floats,
    first: int,
    last: int,
) -> None:
    points, _, spans, boxes = tree
    stack, bounds = np.empty(DEEPEST, np.int64), np.empty(WIDTH)
    # The best cost so far of recent groups. It is this call's own, so threads cannot change it.
    known, known_costs = np.empty(_SLOTS), np.empty(_SLOTS)
    for slot in range(_SLOTS):
        known[slot] = -1
    for s in range(first, last):
        at = s * WIDTH
        for lane in range(WIDTH):
            slot = int(own_groups[at + lane]) % _SLOTS
            bounds[lane] = known_costs[slot] if known[slot] == own_groups[at + lane] else np.inf
        own, floor, best = lanes.load(own_groups, at), lanes.load(costs, at), lanes.load(bounds, 0)
        target = lanes.full(-1.0)
        stack[0], top = 1, 1
        while top:
            top -= 1
            node = stack[top]
            others = lanes.maximum(own - nodes[node, 1], nodes[node, 2] - own)
            least = lanes.maximum(floor, nodes[node, 0])
            if not any_less(_cost(to_box(strips, s, boxes, node), limit, least, others), best):
                continue
            if not is_leaf(spans, node):
                top = push_children(strips, s, spans, boxes, node, stack, top)
                continue
            for row in range(spans[node, 0], spans[node, 1]):
                least = lanes.maximum(floor, cores[row])
                cost = _cost(to_row(strips, s, points, row), limit, least, own - groups[row])
                target, best = lanes.if_less(cost, best, row, target), lanes.minimum(cost, best)
        lanes.store(lanes.maximum(best, floor), costs, at)
        lanes.store(target, targets, at)
        for row in range(at, at + WIDTH):
            slot = int(own_groups[row]) % _SLOTS
            if targets[row] >= 0 and (
                known[slot] != own_groups[row] or costs[row] < known_costs[slot]
            ):
                known[slot], known_costs[slot] = own_groups[row], costs[row]


@kernel()
def _join(forest: Forest, n_links: int, costs: Floats, targets: Ints) -> int:
    """Add each group's cheapest link unless it closes a loop, and return the number of links."""
    ends, link_costs, groups = forest
    n = len(groups)
    chosen = np.empty(n, np.int64)
    for group in range(n):
        chosen[group] = -1
    for row in range(n):
        rival = chosen[groups[row]]
        if targets[row] >= 0 and (rival < 0 or costs[row] < costs[rival]):
            chosen[groups[row]] = row
    for group in range(n):
        row = chosen[group]
        if row >= 0:
            a, b = root_of(groups, row), root_of(groups, targets[row])
            if a != b:
                groups[max(a, b)] = min(a, b)
                ends[n_links, 0], ends[n_links, 1] = row, targets[row]
                link_costs[n_links] = costs[row]
                n_links += 1
    for row in range(n):
        groups[row] = root_of(groups, row)
    return n_links

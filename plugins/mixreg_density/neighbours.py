"""Searches of a k-d tree around each of some queries. Radii are squared throughout."""

from functools import partial

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats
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


def reach(tree: Tree, queries: Floats, count: int, n_jobs: int | None) -> Floats:
    """The squared radius that holds ``count`` of the tree's rows."""
    strips = as_strips(queries)
    radii = np.empty((len(strips), WIDTH))
    each_strip(partial(_reach, tree, strips, count, radii), tree, len(strips), n_jobs, count // 8)
    return radii.ravel()[: len(queries)]


def sums_within(
    tree: Tree,
    values: Floats,
    queries: Floats,
    radius: float,
    n_jobs: int | None,
    enough: float = np.inf,
) -> Floats:
    """For each query, the sum of ``values`` over the tree's rows up to ``radius`` away.

    A sum may be left unfinished once its first column has reached ``enough``.
    """
    strips, width = as_strips(queries), values.shape[1]
    sums, limit = np.zeros((len(strips), width, WIDTH)), np.nextafter(radius, np.inf)
    walk = partial(_sums_within, tree, values, strips, limit, float(enough), sums)
    each_strip(walk, tree, len(strips), n_jobs, width)
    return sums.transpose(0, 2, 1).reshape(-1, width)[: len(queries)]


@kernel()
def _reach(tree: Tree, strips: Floats, count: int, radii: Floats, first: int, last: int) -> None:
    points, _, spans, boxes = tree
    stack, nearest = np.empty(DEEPEST, np.int64), np.empty((count, WIDTH))
    for s in range(first, last):
        furthest = lanes.full(np.inf)
        for rank in range(count):
            lanes.store(furthest, nearest, rank)
        stack[0], top = 1, 1
        while top:
            top -= 1
            node = stack[top]
            if not any_less(to_box(strips, s, boxes, node), furthest):
                continue
            if not is_leaf(spans, node):
                top = push_children(strips, s, spans, boxes, node, stack, top)
                continue
            for row in range(spans[node, 0], spans[node, 1]):
                squares = to_row(strips, s, points, row)
                if any_less(squares, furthest):
                    # Insertion into each lane's sorted list, without a branch.
                    for rank in range(count - 1, 0, -1):
                        moved = lanes.maximum(lanes.load(nearest, rank - 1), squares)
                        lanes.store(lanes.minimum(moved, lanes.load(nearest, rank)), nearest, rank)
                    lanes.store(lanes.minimum(squares, lanes.load(nearest, 0)), nearest, 0)
                    furthest = lanes.load(nearest, count - 1)
        lanes.store(furthest, radii, s)


@kernel()
def _sums_within(
    tree: Tree,
    values: Floats,
    strips: Floats,
    limit: float,
    enough: float,
    sums: Floats,
    first: int,
    last: int,
) -> None:
    points, _, spans, boxes = tree
    stack = np.empty(DEEPEST, np.int64)
    for s in range(first, last):
        stack[0], top = 1, 1
        while top:
            top -= 1
            node, wanted = stack[top], lanes.if_less(lanes.load(sums, s, 0), enough, limit, 0.0)
            if not any_less(to_box(strips, s, boxes, node), wanted):
                continue
            if not is_leaf(spans, node):
                top = push_children(strips, s, spans, boxes, node, stack, top)
                continue
            for row in range(spans[node, 0], spans[node, 1]):
                inside = lanes.if_less(to_row(strips, s, points, row), limit, 1.0, 0.0)
                for j in range(values.shape[1]):
                    total = lanes.fma(inside, values[row, j], lanes.load(sums, s, j))
                    lanes.store(total, sums, s, j)

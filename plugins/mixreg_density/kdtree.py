"""A k-d tree whose leaves are strips of 32 rows, and the steps of a walk through it.

A strip of 32 queries walks the tree together, and enters a node if any of them needs to. Nodes are
numbered as in a heap: the root is 1, and the children of node i are 2i and 2i + 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH, Lanes
from mixreg.parallel import map_threads, stop_if_cancelled

DEEPEST = 64
_STEPS_A_CALL = 5e7  # One column of one row, against a strip. About 0.2 seconds.
_WORTH_THREADS = 2e5


class Tree(NamedTuple):
    points: Floats
    """The rows, in the order of the leaves."""
    order: Ints
    """Where each of those was in the table."""
    spans: Ints
    """Each node's first row, the row after its last, and the column that splits it."""
    boxes: Floats
    """Nodes x 2 x columns: the least and greatest values."""

    def in_table_order(self, values: Any) -> Any:
        """Values for `points`, put back in the order of the table's rows."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


def build(values: Floats) -> Tree:
    """Halve each node across its widest column, at a multiple of 32 rows."""
    n, d = values.shape
    n_levels = 1 + ((n - 1) // WIDTH).bit_length()
    spans, boxes = np.zeros((2**n_levels, 3), np.int64), np.zeros((2**n_levels, 2, d))
    tree = Tree(np.array(values, np.float64, order="C"), np.arange(n), spans, boxes)
    spans[1, 1] = n
    for level in range(n_levels):
        stop_if_cancelled()
        _split(tree, 2**level, 2 ** (level + 1))
    return tree


def as_strips(queries: Floats) -> Floats:
    """The last row fills the spare lanes, so that they lead the walk nowhere new."""
    return lanes.to_strips(queries, queries[-1])


def each_strip(
    walk: Callable[[int, int], None], tree: Tree, count: int, n_jobs: int | None, extra: int = 0
) -> None:
    """Call ``walk(first, last)`` on fixed runs of strips, each short even if nothing is pruned.

    ``extra`` is the work for a pair of rows besides their distance, counted in columns.
    """
    steps = len(tree.points) * (tree.points.shape[1] + 2 + extra)
    together = int(max(1, min(_STEPS_A_CALL / steps, max(count / 16, _WORTH_THREADS / steps))))
    firsts = range(0, count, together)
    map_threads(lambda first: walk(first, min(first + together, count)), firsts, n_jobs)


@kernel(inline="always")
def is_leaf(spans: Ints, node: int) -> bool:
    return bool(spans[node, 1] - spans[node, 0] <= WIDTH)


@kernel(inline="always")
def any_less(x: Lanes, y: Lanes | float) -> bool:
    return lanes.smallest(lanes.if_less(x, y, 0.0, 1.0)) == 0


@kernel(inline="always")
def to_row(strips: Floats, s: int, points: Floats, row: int) -> Lanes:
    """The squared distances from the queries of a strip to a row."""
    squares = lanes.full(0.0)
    for j in range(points.shape[1]):
        gap = lanes.load(strips, s, j) - points[row, j]
        squares = lanes.fma(gap, gap, squares)
    return squares


@kernel(inline="always")
def to_box(strips: Floats, s: int, boxes: Floats, node: int) -> Lanes:
    """The same to a node's box. It rounds as `to_row` does, so it never exceeds that."""
    squares = lanes.full(0.0)
    for j in range(boxes.shape[2]):
        x = lanes.load(strips, s, j)
        gap = x - lanes.minimum(lanes.maximum(x, boxes[node, 0, j]), boxes[node, 1, j])
        squares = lanes.fma(gap, gap, squares)
    return squares


@kernel(inline="always")
def push_children(
    strips: Floats, s: int, spans: Ints, boxes: Floats, node: int, stack: Ints, top: int
) -> int:
    """Put the nearer child on top, and return the stack's new size."""
    j = spans[node, 2]
    border = (boxes[2 * node, 1, j] + boxes[2 * node + 1, 0, j]) / 2
    right_first = 1 if strips[s, j, WIDTH // 2] > border else 0
    stack[top], stack[top + 1] = 2 * node + 1 - right_first, 2 * node + right_first
    return top + 2


@kernel()
def _split(tree: Tree, first: int, last: int) -> None:
    """Measure the nodes of one level, and share their rows between their children."""
    points, order, spans, boxes = tree
    for node in range(first, last):
        start, stop, widest, most = spans[node, 0], spans[node, 1], 0, 0.0
        for j in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for row in range(start, stop):
                low, high = min(low, points[row, j]), max(high, points[row, j])
            boxes[node, 0, j], boxes[node, 1, j] = low, high
            if high - low > most:
                widest, most = j, high - low
        if stop - start > WIDTH:
            middle = start + (stop - start + 2 * WIDTH - 1) // (2 * WIDTH) * WIDTH
            _partition(points, order, widest, start, middle, stop - 1)
            spans[node, 2] = widest
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


@kernel(inline="always")
def _partition(points: Floats, order: Ints, j: int, low: int, middle: int, high: int) -> None:
    """Hoare's selection: no row before ``middle`` is greater in column j than a row from it on."""
    while low < high:
        # A scattered pivot keeps sorted and patterned columns from taking quadratic time.
        pivot, a, b = points[low + (low + high) * 1_000_003 % (high - low + 1), j], low, high
        while a <= b:
            while points[a, j] < pivot:
                a += 1
            while points[b, j] > pivot:
                b -= 1
            if a <= b:
                order[a], order[b] = order[b], order[a]
                for column in range(points.shape[1]):
                    points[a, column], points[b, column] = points[b, column], points[a, column]
                a, b = a + 1, b - 1
        if b < middle:
            low = a
        if middle < a:
            high = b

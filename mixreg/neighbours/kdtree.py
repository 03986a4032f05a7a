"""A k-d tree whose leaves are strips of 32 rows, and the steps of a search in it.

A strip of 32 queries walks the tree together, and at each leaf a bit mask says which of them can
have a row in reach there. Distances are squared throughout, and round as R's do.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH, Lanes, Operand
from mixreg.compute.parallel import map_threads, stop_if_cancelled

_BITS = np.exp2(np.arange(WIDTH, dtype=np.float64))
_TOP, _WORK, _STACK = range(3)
"""A walk's state: where its stack of nodes ends, its work so far, and then the stack."""
_WORK_AT_ONCE = 2**22  # Columns of one query against one leaf: some hundredths of a second.
_MOST_BLOCKS = 16


class KDTree(NamedTuple):
    """The root is node 1, and node i has children 2i and 2i + 1. Leaf s is node len(splits) + s."""

    strips: Floats
    """The rows in the order of the leaves, padded with ∞. A row's place there is its *slot*."""
    order: Ints
    """The table's row in each slot."""
    splits: Ints
    """The column that divides each inner node."""
    boxes: Floats
    """Nodes x 2 x columns: the least and greatest values."""

    def by_slot(self, values: NDArray[Any], padding: float) -> NDArray[Any]:
        """A value for each of the table's rows, in the order and to the length of the slots."""
        return np.append(values[self.order], np.full(-len(self.order) % WIDTH, padding))

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `by_slot`."""
        restored = np.empty_like(values[: len(self.order)])
        restored[self.order] = values[: len(self.order)]
        return restored


def kd_tree(values: Floats, n_jobs: int | None = None) -> KDTree:
    """Halve the rows again and again, each time across the column that varies most."""
    values = np.require(values, np.float64, ["C", "W"])
    n, d = values.shape
    depth = ((n - 1) // WIDTH).bit_length()
    order, keys, splits = np.arange(n), np.empty(n), np.zeros(2**depth, np.int64)
    split = partial(_split, values, order, keys, splits)
    shared = max(0, depth - 9)  # Below these levels, a subtree fits in the cache.
    for level in range(shared):
        stop_if_cancelled()
        split(level, 1, 2**level, 2 ** (level + 1))
    subtrees = range(2**shared, 2 ** (shared + 1))
    map_threads(lambda node: split(shared, depth - shared, node, node + 1), subtrees, n_jobs)
    strips = lanes.to_strips(values.take(order, axis=0), np.inf)
    boxes = np.empty((2 * len(splits), 2, d))
    _measure(strips, n, boxes)
    return KDTree(strips, order, splits, boxes)


def search(walker: Callable[..., int], queries: Floats, n_jobs: int | None) -> None:
    """Run ``walker(walk, first, last)`` over the strips of ``queries``, in fixed blocks.

    It returns the strip at which it stopped, which it does early once it `is_due`.
    """

    def run(block: tuple[int, int]) -> None:
        first, last = block
        while first < last:
            stop_if_cancelled()
            first = walker(np.zeros(_STACK + 64, np.int64), first, last)

    count = max(1, min(_MOST_BLOCKS, len(queries), queries.size // 4096))
    map_threads(run, list(pairwise(len(queries) * i // count for i in range(count + 1))), n_jobs)


@kernel(inline="always")
def is_due(walk: Ints) -> bool:
    """Whether it is time to return to Python, so that Ctrl-C has its chance."""
    return bool(walk[_WORK] > _WORK_AT_ONCE)


@kernel(inline="always")
def start(walk: Ints) -> None:
    """Put a walk at the root."""
    walk[_TOP], walk[_STACK] = _STACK, 1


@kernel(allocates=False)
def next_leaf(
    tree: KDTree, walk: Ints, queries: Floats, bounds: Floats, marks: Ints, avoided: int
) -> tuple[int, int]:
    """The next leaf whose box is nearer to any of a strip of queries than its bound, and to which.

    Nearer leaves come first, and the mask is 0 at the end. If there are ``marks`` for the nodes,
    those with the ``avoided`` one are passed over.
    """
    boxes, n_inner, top = tree.boxes, len(tree.splits), walk[_TOP]
    while top >= _STACK:
        node, top = walk[top], top - 1
        if len(marks) and marks[node] == avoided:
            continue
        squares = lanes.full(0.0)
        for j in range(len(queries)):
            x = lanes.load(queries, j)
            gap = x - lanes.minimum(lanes.maximum(x, boxes[node, 0, j]), boxes[node, 1, j])
            squares += gap * gap
        mask = below(squares, lanes.load(bounds, 0))
        if mask and node >= n_inner:
            walk[_TOP] = top
            walk[_WORK] += WIDTH * (len(queries) + 4)
            return node - n_inner, mask
        if mask:
            j = tree.splits[node]
            nearer = 2 * node + (queries[j, lowest(mask)] > boxes[2 * node, 1, j])
            walk[top + 1], walk[top + 2] = nearer ^ 1, nearer
            top += 2
    return 0, 0


@kernel(inline="always")
def squares_to(strips: Floats, leaf: int, queries: Floats, lane: int) -> Lanes:
    """The squared distances from one of a strip of queries to the rows of a leaf."""
    squares = lanes.full(0.0)
    for j in range(len(queries)):
        gap = lanes.load(strips, leaf, j) - queries[j, lane]
        squares += gap * gap
    return squares


@kernel(inline="always")
def below(x: Operand, y: Operand) -> int:
    """The mask whose bit i is set if x < y in lane i."""
    return int(lanes.total(lanes.if_less(x, y, lanes.load(_BITS, 0), 0.0)))


@kernel(inline="always")
def lowest(mask: int) -> int:
    """The first lane in a mask, from the exponent of its bit. ``mask &= mask - 1`` drops it."""
    return int(np.float64(mask & -mask).view(np.int64) >> 52) - 1023


@kernel(allocates=False)
def root_of(parents: Ints, item: int) -> int:
    """The item that stands for this one's set. The path to it is halved on the way."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel(allocates=False)
def _split(
    values: Floats,
    order: Ints,
    keys: Floats,
    splits: Ints,
    level: int,
    n_levels: int,
    first: int,
    last: int,
) -> None:
    """Divide the nodes ``first:last`` of a level, and those below them. The left child is full."""
    for step in range(n_levels):
        size = WIDTH * len(splits) >> (level + step)
        for node in range(first << step, last << step):
            low = node * size - WIDTH * len(splits)
            rows, own_keys = order[low : low + size], keys[low : low + size]
            if len(rows) > size // 2:
                j = splits[node] = _most_varied(values, rows)
                for i in range(len(rows)):
                    own_keys[i] = values[np.uint64(rows[i]), j]
                _select(own_keys, rows, size // 2)


@kernel(allocates=False)
def _most_varied(values: Floats, rows: Ints) -> int:
    """The column with the greatest variance in a sample of the rows."""
    chosen, most, sample = 0, 0.0, rows[:: len(rows) // WIDTH]
    for j in range(values.shape[1]):
        total, squares = 0.0, 0.0
        for row in sample:
            gap = values[row, j] - values[rows[0], j]
            total, squares = total + gap, squares + gap * gap
        spread = squares - total * total / len(sample)
        if spread > most:
            chosen, most = j, spread
    return chosen


@kernel(allocates=False)
def _select(keys: Floats, rows: Ints, middle: int) -> None:
    """Quickselect: no key before ``middle`` ends up greater than a key from there on."""
    low, high = 0, len(keys)
    while low < middle < high:
        # Scattered places keep sorted and patterned columns from taking quadratic time.
        size = high - low
        a, b = keys[low + 1_000_003 * high % size], keys[low + 998_244_353 * high // 7 % size]
        pivot = max(min(a, b), min(max(a, b), keys[low + size // 2]))
        count = _partition(keys[low:high], rows[low:high], pivot)
        if count == 0:  # The pivot is the least key, and its copies are in order among themselves.
            low += _partition(keys[low:high], rows[low:high], np.nextafter(pivot, np.inf))
        elif low + count <= middle:
            low += count
        else:
            high = low + count


@kernel(allocates=False)
def _partition(keys: Floats, rows: Ints, pivot: float) -> int:
    """Move the keys below ``pivot`` to the front, without a branch, and count them."""
    count = np.uint64(0)
    for i in range(len(keys)):
        key, row = keys[i], rows[i]
        keys[i], rows[i] = keys[count], rows[count]
        keys[count], rows[count] = key, row
        count += np.uint64(key < pivot)
    return np.int64(count)  # type: ignore[return-value]


@kernel(allocates=False)
def _measure(strips: Floats, n: int, boxes: Floats) -> None:
    """The boxes, from the leaves up. An empty node's runs from ∞ to −∞."""
    n_inner = len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        for j in range(boxes.shape[2]):
            low, high = np.inf, -np.inf
            if node < n_inner:
                low = min(boxes[2 * node, 0, j], boxes[2 * node + 1, 0, j])
                high = max(boxes[2 * node, 1, j], boxes[2 * node + 1, 1, j])
            elif (node - n_inner) * WIDTH < n:
                x = lanes.load(strips, node - n_inner, j)
                low = lanes.smallest(x)
                high = -lanes.smallest(lanes.if_less(x, np.inf, 0.0 - x, np.inf))
            boxes[node, 0, j], boxes[node, 1, j] = low, high

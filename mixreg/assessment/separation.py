"""Which clusters of a partition are parted by valleys of density, and which are slices of one."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mixreg.arrays import Bools, Floats, Ints
from mixreg.assessment.space import leading_axes
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.nearest import nearest_rows

DEEP = 3.0
"""The least depth of a valley that parts two clusters, in standard errors."""
DEEP_ALONE = 3.5
"""The same for a clustering's only valley, as chance gives one far more often than two."""
LEAST_GROUP = 10
"""Fewer rows could hardly show such a valley, even an empty one."""
_ADJACENT, _CLOSE, _NEAREST = 30, 10, 4
_MOST_AXES, _ROWS_PER_AXIS = 5, 20
_PLACES, _HALF_WINDOW = np.linspace(-0.25, 1.25, 61), 0.2
_NECK = 2 / 3
"""Slices of a flat cloud narrow to about this share where they meet, with no fall in density."""
_HOLLOW = 1.5
_BAND_EDGES = 0.75 * np.array([-3, -1, 1, 3])
_RAGGED = 0.6
"""A border that winds through chance gaps thins the rows beside it to about this share."""


def _depth(rim: Any, floor: Any) -> Any:
    """The difference of two counts, in standard errors, by Anscombe's transform."""
    return np.sqrt(2) * (np.sqrt(rim + 0.375) - np.sqrt(floor + 0.375))


class Separation(NamedTuple):
    """How well a partition follows the valleys."""

    groups: int
    """The clusters that remain when those with no valley between them are joined."""
    valley: float
    """The depth of the shallowest valley between those groups."""
    kept: float
    """The share of each row's nearest neighbours that are in its cluster."""


class Terrain:
    """The rows as points, on which any number of partitions are judged."""

    def __init__(self, points: Floats, n_jobs: int | None = 1) -> None:
        self._points = points
        k = min(_ADJACENT + 1, len(points))
        queries = np.vstack([points, points.mean(axis=0)])
        lengths, rows = nearest_rows(kd_tree(points), k, queries, n_jobs)
        self._neighbours, reach = rows[:-1, 1:], lengths[:, _NEAREST]
        self.is_hollow = bool(reach[-1] > 2 * _HOLLOW * np.median(reach))
        """Whether there are no rows around the mean of them all."""
        self._depths: dict[frozenset[bytes], float] = {}  # Cuts of a tree share most clusters.

    def separation(self, numbers: Ints) -> Separation:
        """Of cluster numbers from 1, with 0 for noise."""
        own = numbers[:, None]
        kept = np.mean((numbers[self._neighbours[:, :_CLOSE]] == own) & (own > 0))
        large = (np.flatnonzero(np.bincount(numbers)[1:] >= LEAST_GROUP) + 1).tolist()
        if len(large) < 2:
            return Separation(1, np.nan, float(kept))
        numbers = self._filled(numbers, np.isin(numbers, large))
        links = np.zeros((numbers.max() + 1,) * 2, np.int64)
        np.add.at(links, (numbers[:, None], numbers[self._neighbours]), 1)
        links += links.T
        members = {number: np.flatnonzero(numbers == number) for number in large}
        groups, depths = DisjointSet(large), {}
        for a, b in sorted(combinations(large, 2), key=lambda pair: -links[pair]):
            if not links[a, b]:  # None of the one's neighbours is in the other.
                depths[a, b] = _depth(min(len(members[a]), len(members[b])), 0)
            elif not groups.connected(a, b):
                depths[a, b] = self._depth_between(members[a], members[b])
                if depths[a, b] < DEEP:
                    groups.merge(a, b)
        valleys = [depths[pair] for pair in depths if not groups.connected(*pair)]
        if not valleys or (groups.n_subsets == 2 and min(valleys) < DEEP_ALONE):
            return Separation(1, np.nan, float(kept))
        return Separation(groups.n_subsets, float(min(valleys)), float(kept))

    def _filled(self, numbers: Ints, placed: Bools) -> Ints:
        """Other rows go to the nearest cluster, or leaving them out could dig a valley."""
        if placed.all():
            return numbers
        filled, tree = numbers.copy(), kd_tree(self._points[placed], 1)
        filled[~placed] = numbers[placed][nearest_rows(tree, 1, self._points[~placed], 1)[1][:, 0]]
        return filled

    def _depth_between(self, one: Ints, other: Ints) -> float:
        if (key := frozenset([one.tobytes(), other.tobytes()])) not in self._depths:
            self._depths[key] = valley_between(self._points[one], self._points[other])
        return self._depths[key]


def valley_between(one: Floats, other: Floats) -> float:
    """How far the rows thin out between two clusters, in standard errors.

    The valley is sought along the border, whatever its shape, and on the line between the centres,
    which finds shallower ones but is misled by a centre in a hollow, such as that of an arc.
    """
    rows = np.vstack([one, other])
    # Among many axes, there is always one that parts two halves of a cloud.
    rows = leading_axes(rows, min(max(2, len(rows) // _ROWS_PER_AXIS), _MOST_AXES))
    side = np.repeat([-1.0, 1.0], [len(one), len(other)])
    if rows.shape[1] == 1:  # The border is a point, and a chance gap could be all of it.
        return _straight_valley(rows, side)
    one, other = rows[: len(one)], rows[len(one) :]
    # A longer border has more chance gaps to wind through, so it needs a coarser look.
    k = min(max(_NEAREST, round(len(rows) ** 0.5 / 8)), len(one) - 1, len(other) - 1)
    queries = np.vstack([rows, one.mean(axis=0), other.mean(axis=0)])
    (to_one, in_one), (to_other, in_other) = (
        nearest_rows(kd_tree(part, 1), k + 1, queries, 1) for part in (one, other)
    )
    first, second = slice(len(one)), slice(len(one), len(rows))
    within = np.vstack([to_one[first], to_other[second]])[:, 1:]
    across = np.vstack([to_other[first], to_one[second]])[:, :-1]
    partners = np.vstack([in_other[first] + len(one), in_one[second]])[:, :-1]
    reach = within[:, -1]
    # The narrowest pass, by mutual reachability, so that one stray row does not bridge a valley.
    width = np.maximum(across, np.maximum(reach[:, None], reach[partners])).min()
    along_border = _border_valley(side * (across - within).mean(axis=1), width)
    centres = to_one[-2, k - 1], to_other[-1, k - 1]
    if (centres > _HOLLOW * np.array([np.median(reach[first]), np.median(reach[second])])).any():
        return along_border
    return max(along_border, _straight_valley(rows, side))


def _border_valley(offsets: Floats, width: float) -> float:
    """Rows in a band along the border, against the thinner of the equal bands on its two sides."""
    before, floor, after = np.diff(np.sort(offsets).searchsorted(width * _BAND_EDGES))
    return max(0.0, float(_depth(_RAGGED * min(before, after), floor)))


def _straight_valley(rows: Floats, side: Floats) -> float:
    """Along Fisher's direction, with the two means at 0 and 1, rows are counted in windows. A
    window's rim is the lower of the highest counts on its two sides."""
    places = rows @ np.linalg.lstsq(rows, side)[0]
    start, end = places[side < 0].mean(), places[side > 0].mean()
    lower, upper = (
        np.sort(places).searchsorted(start + (end - start) * (_PLACES + edge))
        for edge in (-_HALF_WINDOW, _HALF_WINDOW)
    )
    counts = np.abs(upper - lower)
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return float(_depth(rims, counts).max(where=counts <= _NECK * rims, initial=0))

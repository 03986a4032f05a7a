"""Structureless clouds of the same size and shape as a table, to hold its clusters against.

No one kind will do. Against a normal cloud, flat or skewed data look clustered; against one that
follows each column, so do clouds whose sides or corners lie diagonally.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from mixreg.arrays import Floats
from mixreg.assessment.estimators import standardized

_NORMAL_KURTOSIS = 3
_MOST_AXES = 10
"""Skewness is sought along the first principal axes only."""
_SKEWNESS_STEPS = 50

Cloud: TypeAlias = Callable[[np.random.Generator], Floats]


def clouds(values: Floats, of_shares: bool) -> Iterator[Cloud]:
    """Every kind of cloud that suits the table.

    Those along the principal axes have exactly the data's sample covariance: chance differences in
    it would swamp the differences in shape that are looked for.
    """
    scores, spreads, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    spreads = spreads[: len(values) - 1]
    shape = len(values), len(spreads)
    yield lambda random: _uncorrelated(random.standard_normal(shape)) * spreads
    # A flat cloud has lighter tails than a normal one, in every direction.
    if len(values) * (scores[:, 0] ** 4).sum() < _NORMAL_KURTOSIS:
        yield lambda random: _uncorrelated(random.random(shape)) * spreads
    yield one_peaked_cloud(values)
    rank = np.count_nonzero(spreads > 1e-8 * spreads[0])
    if rank > 1:
        yield _sums_of_sources(scores[:, :rank], spreads[:rank])
    if rank > 1 and of_shares:
        yield _simplex(scores[:, :rank], spreads[:rank])


def are_shares(values: Floats) -> bool:
    """Whether the columns may be parts of a whole: of 1, of 100, or of one sum in every row."""
    totals = values.sum(axis=1)
    fill_a_whole = any(0.9 * whole < totals.max() < 1.005 * whole for whole in (1, 100))
    one_sum = totals.std() < 0.1 * values.std(axis=0).max()
    return bool(values.min() >= 0 and (fill_a_whole or one_sum))


def _sums_of_sources(scores: Floats, spreads: Floats) -> Cloud:
    """Independent, one-peaked sources, along the axes on which the data are most skewed."""
    leading, turn = scores[:, :_MOST_AXES], np.eye(scores.shape[1])
    m = leading.shape[1]
    for _ in range(_SKEWNESS_STEPS):  # Independent components, by the third moment.
        turn[:m, :m] = _nearest_orthonormal(leading.T @ (leading @ turn[:m, :m]) ** 2)
    pools = scores @ turn
    pools[:, :m] = np.column_stack([one_peaked(source) for source in pools[:, :m].T])

    def draw(random: np.random.Generator) -> Floats:
        sources = np.take_along_axis(pools, random.integers(len(pools), size=pools.shape), axis=0)
        return _nearest_orthonormal(sources - sources.mean(axis=0)) @ turn.T * spreads

    return draw


def _simplex(scores: Floats, spreads: Floats) -> Cloud:
    """An evenly filled triangle or its like, with its corners at the data's."""
    n, m = scores.shape
    rest, corners = np.column_stack([scores, np.full(n, n**-0.5)]), []
    for _ in range(m + 1):  # Each corner is the row that is farthest from the span of the others.
        corners.append(farthest := (rest**2).sum(axis=1).argmax())
        rest = rest - np.outer(rest @ rest[farthest], rest[farthest]) / (rest[farthest] ** 2).sum()

    def draw(random: np.random.Generator) -> Floats:
        rows = random.dirichlet(np.ones(m + 1), n) @ scores[corners]
        return _nearest_orthonormal(rows - rows.mean(axis=0)) * spreads

    return draw


def _nearest_orthonormal(table: Floats) -> Floats:
    left, _, right = np.linalg.svd(table, full_matrices=False)
    return np.asarray(left @ right)


def one_peaked_cloud(values: Floats) -> Cloud:
    """A normal copula with the data's correlations, and for each column the one-peaked
    distribution that is nearest to its own."""
    n, d = values.shape
    pools = np.column_stack([one_peaked(column) for column in values.T])
    scores = standardized(ndtri(rankdata(values, axis=0) / (n + 1))) / np.sqrt(n - 1)
    if d < n:
        # Ties weaken a correlation, by as much as each column's scores differ from untied ones.
        untied = ndtri(np.arange(1, n + 1) / (n + 1))
        fidelity = untied @ np.sort(scores, axis=0) / np.linalg.norm(untied)
        correlations = scores.T @ scores / np.outer(fidelity, fidelity)
        np.fill_diagonal(correlations, 1)
        variances, axes = np.linalg.eigh(correlations)
        factor = (axes * np.sqrt(variances.clip(0))).T
    else:
        _, spreads, axes = np.linalg.svd(scores, full_matrices=False)
        factor = (spreads[:, None] * axes)[: n - 1]
    factor *= np.sqrt(n) / np.linalg.norm(factor, axis=0)

    def draw(random: np.random.Generator) -> Floats:
        levels = ndtr(_uncorrelated(random.standard_normal((n, len(factor)))) @ factor)
        return np.take_along_axis(pools, np.minimum(levels * n, n - 1).astype(int), axis=0)

    return draw


def _uncorrelated(rows: Floats) -> Floats:
    """Independent columns, moved a little to have mean 0, length 1 and right angles."""
    return np.asarray(np.linalg.qr(rows - rows.mean(axis=0)).Q)


def one_peaked(column: Floats) -> Floats:
    """Sorted values like ``column``'s whose spacings first shrink and then grow (Grenander)."""
    ordered = np.sort(column)
    spacings = np.diff(ordered)

    def peaked_at(peak: int) -> Floats:
        falling = isotonic_regression(spacings[:peak], increasing=False).x
        steps = np.concatenate([ordered[:1], falling, isotonic_regression(spacings[peak:]).x])
        return np.cumsum(steps)

    candidates = map(peaked_at, np.linspace(1, len(spacings) - 1, 12).astype(int))
    return min(candidates, key=lambda fitted: float(np.abs(fitted - ordered).sum()))

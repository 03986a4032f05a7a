"""A table with its distinct rows, in order of first appearance."""

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.lanes import WIDTH
from mixreg.data.distinct import distinct_rows
from mixreg.errors import InputError
from mixreg_kmeans.default.passes import WeightedRows
from mixreg_kmeans.starts.kernels import choose_and_draw, try_candidates


class Table:
    """Weighted rows, with what searches for any number of clusters share.

    Attributes
    ----------
    weights : None if every row counts once.
    distinct, totals : each distinct row of positive weight, and the total weight of its copies.
    """

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.values = values
        self.weights = None if weights is None or (weights == 1).all() else weights
        if weights is not None and not weights.all():
            values, weights = values[weights > 0], weights[weights > 0]
        firsts, places = distinct_rows(values)
        self.distinct = values if len(firsts) == len(values) else values.take(firsts, axis=0)
        self.totals = np.bincount(places, weights).astype(np.float64, copy=False)
        self._rows: WeightedRows | None = None

    @property
    def rows(self) -> WeightedRows:
        """The distinct rows, laid out for the kernels."""
        self._rows = self._rows or WeightedRows.of(self.distinct, self.totals, keep=True)
        return self._rows

    def at_shares(self, shares: Floats) -> Floats:
        """The distinct rows at which their running weight reaches these shares of the whole."""
        running = self.totals.cumsum()
        return np.ascontiguousarray(self.distinct[running.searchsorted(shares * running[-1])])

    def plus_plus_centres(self, firsts: Floats, uniforms: Floats, n_jobs: int | None) -> Floats:
        """The k-means++ centres of several starts, as starts x k x d."""
        rows = self.rows
        (n_strips, d, _), n_starts = rows.strips.shape, len(firsts)
        d2 = np.full((n_strips, n_starts, WIDTH), np.inf)
        centres = np.empty((len(uniforms) + 1, n_starts, d))
        candidates, newest = firsts, firsts
        for number in range(len(centres)):
            totals = try_candidates(rows, d2, newest, candidates, n_jobs)
            newest = centres[number]
            candidates = choose_and_draw(
                rows.strips, rows.weights, d2, candidates, totals, newest, uniforms[number:]
            )
        return centres.transpose(1, 0, 2)

    def require_distinct(self, n_clusters: int) -> None:
        if (count := len(self.distinct)) < n_clusters:
            all_count = self.weights is None or self.weights.all()
            raise InputError(
                f"Cannot form {n_clusters} clusters from {count} distinct rows"
                f"{'' if all_count else ' with a weight above zero'}. "
                f"Use n_clusters (-k) of at most {count}."
            )

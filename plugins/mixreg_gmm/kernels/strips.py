"""The rows that EM passes over, in fixed blocks, so that sums do not depend on the threads."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.lanes import WIDTH, to_strips
from mixreg.compute.parallel import map_threads
from mixreg_gmm.kernels.sweep import Sweep, sweep_kernel
from mixreg_gmm.state import Moments, Parameters, RowBlock, new_mixture, new_moments

_BLOCK_ROWS = 2**14
_MOST_BLOCK_PRODUCTS = 2**25  # Rows × d², so that Ctrl-C need not wait for a pass.
_SIDES = 6  # The columns by which the rows around a centre are sorted.
_MOST_BYTES_KEPT = 2**28  # A larger table is laid out anew in each pass, not held twice.
NONE_KNOWN = np.empty((0, WIDTH))
NO_RESULTS = np.empty((0, 0, 0))


class Evaluation(NamedTuple):
    """What a mixture says about some rows."""

    posteriors: Floats
    """n x (G + 1), with noise last."""
    log_density: Floats
    expected: Floats
    """The rows, with each gap replaced by its conditional mean."""


class Strips:
    """An n x d table, perhaps with gaps (NaN) and frequency weights."""

    in_chunks = False
    """Whether a Dask cluster makes the passes."""

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.values, self.weights = values, weights
        self.n_columns = values.shape[1]
        self.has_gaps = bool(np.isnan(values.min()))
        self.n_observed = float(len(values) if weights is None else weights.sum())
        self._known: Ints | None = None
        # An even number of equal blocks keeps two cores, or four, equally busy.
        count = 1 if len(values) <= _BLOCK_ROWS else 2 * -(-len(values) // (2 * _BLOCK_ROWS))
        size = WIDTH * -(-len(values) // (WIDTH * count))
        self._places = [self._order(start, start + size) for start in range(0, len(values), size)]
        keep = values.nbytes <= _MOST_BYTES_KEPT
        self._kept = [self._lay_out(place) for place in self._places] if keep else []

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kernel(self) -> Sweep:
        """Looked up, not kept: rows that are sent to another process use its compiled copy."""
        return sweep_kernel(self.has_gaps)

    def take(self, positions: Ints) -> Floats:
        """Some of the rows."""
        return self.values[positions]

    def holding(self, known: Ints) -> Self:
        """The same rows, each held in its ``known`` component (G is noise) or free (-1)."""
        held = copy(self)
        held._known = known
        return held

    def gather_around(self, centres: Floats) -> None:
        """For a search of many cells: sort the rows by their nearest centre, and their side of it.

        A strip then lies in one region, and a pass skips the components that are far from it.
        The blocks grow too, since the threads share the cells and not the passes.
        """
        if self.has_gaps or not self._kept:
            return
        middle = centres.mean(axis=0)
        offsets = centres - middle

        def gathered(start: int, stop: int) -> Ints:
            rows = self.values[start:stop]
            nearest = ((rows - middle) @ offsets.T - np.square(offsets).sum(axis=1) / 2).argmax(1)
            sides = rows[:, :_SIDES] > centres[nearest, :_SIDES]
            cells = (nearest << _SIDES) + sides @ (1 << np.arange(sides.shape[1]))
            order: Ints = cells.astype(np.uint16).argsort(kind="stable")
            return start + order

        size = max(_BLOCK_ROWS, min(8 * _BLOCK_ROWS, _MOST_BLOCK_PRODUCTS // self.n_columns**2))
        self._places = [gathered(start, start + size) for start in range(0, len(self), size)]
        self._kept = []  # Freed first.
        self._kept = [self._lay_out(place) for place in self._places]

    def only_block(self) -> RowBlock | None:
        """The rows as the compiled loop takes them, if they make one block."""
        return self._block(0) if len(self._places) == 1 else None

    def sweep(self, mixture: Parameters, moments: Moments, n_jobs: int | None = 1) -> None:
        """An E-step: fill ``moments`` from the posteriors under ``mixture``."""
        if (block := self.only_block()) is not None:
            self.kernel(block, mixture, moments, NO_RESULTS)
            return

        def sweep_block(index: int) -> Moments:
            part = new_moments(*mixture.whiteners.shape) if index else moments
            self.kernel(self._block(index), mixture, part, NO_RESULTS)
            return part

        for part in map_threads(sweep_block, range(len(self._places)), n_jobs)[1:]:
            for total, term in zip(moments[1:], part[1:], strict=True):
                total += term

    def partition_moments(self, known: Ints, shares: Floats, width: int) -> Moments:
        """The moments of complete rows in ``known`` components.

        Free rows (-1) are divided in the G + 1 proportions ``shares``, the last being noise.
        """
        g, held = len(shares) - 1, self.holding(known)
        blind = new_mixture(g, self.n_columns, width)
        moments = new_moments(g, self.n_columns, width)
        blind.log_heights[:] = np.log(np.maximum(shares, 1e-300))
        held.sweep(blind, moments)
        # The second pass is centred on the means that the first found.
        blind.means[:] = moments.sums / np.maximum(moments.sizes[:g, None], 1e-300)
        held.sweep(blind, moments)
        return moments

    def evaluate(self, mixture: Parameters, n_jobs: int | None = 1) -> Evaluation:
        """Posteriors, densities and expected values."""
        g, n = len(mixture.means), len(self)
        expected = np.empty_like(self.values) if self.has_gaps else self.values
        whole = Evaluation(np.empty((n, g + 1)), np.empty(n), expected)

        def evaluate_block(index: int) -> None:
            place, results = self._places[index], self._results(index, mixture)
            whole.posteriors[place], whole.log_density[place] = results[: g + 1].T, results[g + 1]
            if self.has_gaps:
                values = self.values[place]
                expected[place] = np.where(np.isnan(values), results[g + 2 :].T, values)

        map_threads(evaluate_block, range(len(self._places)), n_jobs)
        return whole

    def classify(self, mixture: Parameters, n_jobs: int | None = 1) -> tuple[Ints, Floats]:
        """Each row's most probable component (-1 for noise), and the chance that it is wrong."""
        g = len(mixture.means)
        labels, uncertainty = np.empty(len(self), np.int64), np.empty(len(self))

        def classify_block(index: int) -> None:
            posteriors = self._results(index, mixture)[: g + 1]
            largest = posteriors.max(axis=0)
            best = np.full(len(largest), -1)
            for k in reversed(range(g)):
                np.putmask(best, posteriors[k] == largest, k)
            labels[self._places[index]], uncertainty[self._places[index]] = best, 1.0 - largest

        map_threads(classify_block, range(len(self._places)), n_jobs)
        if self.has_gaps:  # A row with no data is in no component.
            empty = np.isnan(self.values).all(axis=1)
            labels[empty], uncertainty[empty] = -1, np.nan
        return labels, uncertainty

    def least_likely(self, mixture: Parameters, count: int, n_jobs: int | None = 1) -> Ints:
        """The positions of the ``count`` rows with the lowest density."""
        return self.log_density(mixture, n_jobs).argpartition(count - 1)[:count]

    def log_density(self, mixture: Parameters, n_jobs: int | None = 1) -> Floats:
        """That of `evaluate`, without the memory for the rest."""
        found = np.empty(len(self))

        def measure_block(index: int) -> None:
            found[self._places[index]] = self._results(index, mixture)[len(mixture.means) + 1]

        map_threads(measure_block, range(len(self._places)), n_jobs)
        return found

    def _results(self, index: int, mixture: Parameters) -> Floats:
        """The kernel's results for one block, with a column for each row."""
        block, (g, d, _) = self._block(index), mixture.whiteners.shape
        results = np.zeros((len(block.strips), g + 2 + d * self.has_gaps, WIDTH))
        self.kernel(block, mixture, new_moments(0, 0, 0), results)
        place = self._places[index]
        n_rows = place.stop - place.start if isinstance(place, slice) else len(place)
        return results.transpose(1, 0, 2).reshape(results.shape[1], -1)[:, :n_rows]

    def _order(self, start: int, stop: int) -> slice | Ints:
        """A block's rows. Those with the same gaps go together, to share their algebra."""
        place = slice(start, min(stop, len(self.values)))
        if not self.has_gaps:
            return place
        return start + np.lexsort(np.packbits(np.isnan(self.values[place]), axis=1).T)

    def _lay_out(self, place: slice | Ints) -> RowBlock:
        values = self.values[place]
        weights = np.ones(len(values) % WIDTH) if self.weights is None else self.weights[place]
        return RowBlock(to_strips(values, padding=values[-1]), _lay_out_column(weights), NONE_KNOWN)

    def _block(self, index: int) -> RowBlock:
        place = self._places[index]
        block = self._kept[index] if self._kept else self._lay_out(place)
        if self._known is None:
            return block
        return block._replace(known=_lay_out_column(self._known[place]))


def _lay_out_column(column: Floats | Ints) -> Floats:
    strips = np.zeros((-(-len(column) // WIDTH), WIDTH))
    strips.reshape(-1)[: len(column)] = column
    return strips

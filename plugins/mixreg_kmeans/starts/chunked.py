"""A Dask table that draws the starts which the same rows would draw in memory, if all differ."""

from functools import partial

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.lanes import WIDTH
from mixreg.data.chunks import Chunks
from mixreg_kmeans.default.passes import WeightedRows
from mixreg_kmeans.starts.kernels import try_candidates


class ChunkedTable:
    """What starts need of a `mixreg_kmeans.starts.table.Table`."""

    def __init__(self, chunks: Chunks, n_columns: int) -> None:
        self._chunks, self.shape = chunks, (len(chunks), n_columns)
        self.values = self.distinct = self  # Rows by position. Copies are not merged.

    def __len__(self) -> int:
        return len(self._chunks)

    def __getitem__(self, positions: Ints) -> Floats:
        rows = self._chunks.to_model_units(self._chunks.take(positions.ravel()))
        return rows.reshape(*positions.shape, -1)

    def at_shares(self, shares: Floats) -> Floats:
        """See `Table.at_shares`."""
        return self[(shares * len(self)).astype(np.int64)]

    def plus_plus_centres(self, firsts: Floats, uniforms: Floats, n_jobs: int | None) -> Floats:
        """As `Table`'s. The chunks keep nothing, so each pass measures every centre again."""
        centres, starts = firsts[None], np.arange(len(firsts))
        candidates = firsts[:, None]
        for number in range(len(uniforms) + 1):
            found = self._chunks.map(partial(_try_candidates, centres, candidates))
            sizes, totals = (np.concatenate(each) for each in zip(*found, strict=True))
            best = totals.sum(axis=0).argmin(axis=1)
            centres = np.concatenate([centres[:number], candidates[starts, best][None]])
            if number < len(uniforms):
                candidates = self._drawn(centres, sizes, totals[:, starts, best], uniforms[number])
        return centres.transpose(1, 0, 2)

    def _drawn(self, centres: Floats, sizes: Ints, totals: Floats, uniforms: Floats) -> Floats:
        """Rows by their D²: first a strip, by its ``totals``, and then a row of it."""
        strips, rest = np.empty(uniforms.shape, np.int64), np.empty(uniforms.shape)
        for start, running in enumerate(totals.T.cumsum(axis=1)):
            points = uniforms[start] * running[-1]
            strips[start] = running[:-1].searchsorted(points, side="right")
            rest[start] = running[strips[start]] - points
        # Backwards from the strip's end, since ``rest`` is what lies beyond the point.
        back = np.minimum(np.arange(WIDTH), sizes[strips, None] - 1)
        rows = self[sizes.cumsum()[strips, None] - 1 - back]
        d2 = np.min([np.square(rows - each[:, None, None]).sum(axis=3) for each in centres], 0)
        drawn = (d2.cumsum(axis=2)[:, :, :-1] < rest[:, :, None]).sum(axis=2)
        return np.take_along_axis(rows, drawn[:, :, None, None], axis=2)[:, :, 0]


def unweighted(values: Floats) -> WeightedRows:
    """A chunk, laid out for the kernels."""
    return WeightedRows.of(values, np.ones(len(values)))


def _try_candidates(centres: Floats, candidates: Floats, values: Floats) -> tuple[Ints, Floats]:
    """Each strip's rows, and its total D² with each candidate added: strips x starts x trials."""
    rows, (n_starts, n_trials, d) = unweighted(values), candidates.shape
    d2 = np.full((len(rows.strips), n_starts, WIDTH), np.inf)
    for number, newest in enumerate(centres, 1):
        tried = candidates.reshape(-1, d)[: None if number == len(centres) else 0].copy()
        totals = try_candidates(rows, d2, newest.copy(), tried, 1)
    return rows.weights.sum(axis=1).astype(np.int64), totals.reshape(-1, n_starts, n_trials)

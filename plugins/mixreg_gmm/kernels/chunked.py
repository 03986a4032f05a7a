"""EM on a Dask table: each chunk runs the kernels, and its moments are added up here."""

from functools import partial
from typing import Any

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.data.chunks import Chunks, Passes
from mixreg_gmm.em import e_step
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import Moments, Parameters


class ChunkedStrips(Strips):
    """Sweeps and labels cover all the chunks. Everything else sees the sample."""

    in_chunks = True

    def __init__(self, chunks: Chunks, sample: Floats) -> None:
        super().__init__(sample)
        self._chunks, self._passes = chunks, Passes(chunks, Strips)
        self.n_observed = len(chunks) - chunks.n_empty

    def __len__(self) -> int:
        return len(self._chunks)

    def only_block(self) -> None:
        return None

    def holding(self, known: Ints) -> Any:
        """The sample, since ``known`` cannot be sent to the chunks."""
        return Strips(self.values).holding(known)

    def take(self, positions: Ints) -> Floats:
        return self._chunks.to_model_units(self._chunks.take(positions))

    def sweep(self, mixture: Parameters, moments: Moments, n_jobs: int | None = 1) -> None:
        parts = self._passes.run(partial(_moments, mixture))
        moments.centres[:] = mixture.means
        for total, terms in zip(moments[1:], list(zip(*parts, strict=True))[1:], strict=True):
            total[:] = np.sum(terms, axis=0)

    def classify(self, mixture: Parameters, n_jobs: int | None = 1) -> tuple[Ints, Floats]:
        labels, uncertainty = zip(*self._passes.run(partial(_classes, mixture)), strict=True)
        return np.concatenate(labels), np.concatenate(uncertainty)

    def log_density(self, mixture: Parameters, n_jobs: int | None = 1) -> Floats:
        return np.concatenate(self._passes.run(partial(_log_density, mixture)))


def _log_density(mixture: Parameters, rows: Strips) -> Floats:
    return rows.log_density(_writable(mixture))


def _moments(mixture: Parameters, rows: Strips) -> Moments:
    return e_step(rows, _writable(mixture))


def _classes(mixture: Parameters, rows: Strips) -> tuple[Ints, Floats]:
    return rows.classify(_writable(mixture))


def _writable(mixture: Parameters) -> Parameters:
    """Arrays can arrive read-only, which the kernels' signatures do not take."""
    return Parameters(*map(np.array, mixture))

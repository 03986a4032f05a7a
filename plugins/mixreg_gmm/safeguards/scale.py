"""What the default search learns from the data's scale, so that the units never decide a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixreg.arrays import Bools, Floats
from mixreg.compute.parallel import map_threads
from mixreg.data.chunks import sample_positions

_FAR, _ABSURD = 200, 10_000  # In robust standard deviations beyond the quartiles.
_CELLS_AT_ONCE = 2**15
_FULL_PATIENCE = 10_000
_ILL_CONDITIONED = 1000.0


def patience(values: Floats) -> int:
    """The passes of R's EVE and VVE inner loop after which plane rotations take over.

    Well-conditioned tables of up to 30 columns were seen to need some 3,000. Where the principal
    variances differ a thousandfold the loop may never end, so it gets a fixed amount of work.
    """
    d = values.shape[1]
    affordable = max(50, 10**7 // d**3)
    if affordable >= _FULL_PATIENCE:
        return _FULL_PATIENCE
    sample = values[:: 1 + len(values) // 2000]
    sample = sample[~np.isnan(sample).any(axis=1)]
    if d <= 50 and len(sample) > d:
        variances = np.linalg.eigvalsh(np.cov(sample.T))
        if variances[-1] < _ILL_CONDITIONED * variances[0]:
            return _FULL_PATIENCE
    return affordable


@dataclass(frozen=True)
class Scale:
    """How spread out, and how finely recorded, the columns are."""

    unit: float
    """A typical variance: the geometric mean over columns, unmoved by outliers. In ordinary
    units it is taken as 1, which keeps R's digits."""
    steps: Floats
    """The smallest gap between two values of each column."""
    floors: Floats
    """For each column, the variance that its rounding alone accounts for."""
    coarse: Bools
    """The columns whose standard deviation is at most half a step, as that of any with two
    values is. Their step says nothing about rounding."""
    limits: Floats | None
    """If some value is absurdly far out, the 2 x d bounds that the start clips the rows to."""

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None, n_jobs: int | None = 1) -> Self:
        """Measure a table whose every column has two values or more."""
        if weights is None:
            values = values[sample_positions(len(values))]
        at_once = max(1, _CELLS_AT_ONCE // len(values))
        parts = [values.T[first : first + at_once] for first in range(0, values.shape[1], at_once)]
        threads = n_jobs if values.size > 10**5 else 1
        measures = map_threads(lambda columns: _measure(columns, weights), parts, threads)
        low, high, least, most, step, variance = np.hstack(measures)
        spread = (high - low) / 1.349
        coarse = variance <= 0.2501 * step**2
        floors = np.where(coarse, variance, step**2) / 12
        absurd = (spread > 0) & (np.maximum(most - high, low - least) > _ABSURD * spread)
        reach = np.where(absurd, _FAR * spread, np.inf)
        spread = np.where(spread > 0, spread, np.where(step > 0, step, 1.0))
        limits = np.array([low - reach, high + reach]) if absurd.any() else None
        unit = float(np.exp(2 * np.log(spread).mean()))
        return cls(1.0 if 1e-2 <= unit <= 1e6 else unit, step, floors, coarse, limits)

    @property
    def has_flags(self) -> bool:
        """Whether coarse columns stand beside fine ones."""
        return bool(self.coarse.any() and not self.coarse.all())

    def for_start(self, values: Floats) -> Floats:
        """The rows without what would mislead mclust's tree.

        Beside an absurd value, the differences between all other rows are lost to rounding.
        A split on a two-valued column starts components that can only collapse.
        """
        values = values if self.limits is None else values.clip(*self.limits)
        return values[:, ~self.coarse] if self.has_flags else values

    def collapsed_column(self, variances: Floats, spherical: bool) -> int | None:
        """A column whose least variance in any component is below that of its rounding."""
        below = variances < self.floors
        if spherical:
            below &= ~self.coarse  # A sphere's one variance comes from the other columns too.
        return column if below[column := int(below.argmax())] else None


def _measure(columns: Floats, weights: Floats | None) -> Floats:
    """Rows of the quartiles, the extremes, the smallest gap between values, and the variance."""
    if weights is None:
        ordered = columns.copy()
        ordered.sort()
    else:
        order = columns.argsort()
        ordered, weights = np.take_along_axis(columns, order, 1), weights[order]
    seen = ~np.isnan(ordered)  # Gaps sort last.
    n, gaps = seen.sum(axis=1), np.diff(ordered)
    # Values that differ only in their last bits, as 0.1 + 0.2 and 0.3 do, count as one.
    step = np.where(gaps > 1e-14 * np.abs(ordered[:, 1:]), gaps, np.inf).min(axis=1, initial=np.inf)
    counts = seen * (1.0 if weights is None else weights)
    total = counts.sum(axis=1)
    if weights is None:
        quartiles = [(n - 1) // 4, (3 * n - 1) // 4]
    else:
        below = counts.cumsum(axis=1)
        quartiles = [(below < share * total[:, None]).sum(axis=1) for share in (0.25, 0.75)]
    ranked = ordered[np.arange(len(n)), [*quartiles, 0 * n, n - 1]]
    ordered[~seen] = 0.0
    ordered -= (np.vecdot(counts, ordered) / total)[:, None]
    variance = np.vecdot(counts, np.square(ordered)) / total
    return np.vstack([ranked, np.where(step < np.inf, step, 0.0), variance])

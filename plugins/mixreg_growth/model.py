"""The engine's general mixture, with people for rows and one block of curves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import LEAST
from mixreg.mixture.product import Product, Table
from mixreg.mixture.starts import maximise
from mixreg_growth import fused
from mixreg_growth.curves import Curves
from mixreg_growth.normal import Normal
from mixreg_growth.visits import Visits


def table_of(visits: Visits, curves: Curves) -> Table:
    """The people, with weights of 1 and no covariates."""
    n = len(visits)
    return Table(np.ones(n), np.empty((n, 0)), (curves.summed(visits),), visits.counts[:, None] > 0)


@dataclass(frozen=True)
class Growth(Product):
    """A point holds the classes' curves, in the block's own terms, and then the membership."""

    @property
    def curves(self) -> Curves:
        return cast(Curves, self.blocks[0])

    @property
    def cost(self) -> int:
        visits = self.rows.data[0]
        per_class = (
            visits.sums.size if isinstance(self.curves, Normal) else 20 * visits.counts.sum()
        )
        return 200_000 + int(per_class) * self.n_classes * (8 if self.n_terms else 1)

    def params(self, point: Floats) -> Floats:
        """Classes x the block's parameters."""
        return point[self.places[0]]

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        if self.n_terms or not isinstance(self.curves, Normal):
            return super().e_step(point)
        forms = self.curves.forms(self.params(point))
        forms[:, 0, -1] -= 2 * np.log(np.maximum(point[-self.n_classes :], LEAST))
        parts = np.zeros((self.n_classes, 6, forms.shape[2] * lanes.PARTS))
        loglik = fused.e_step(self._strips, forms, parts)
        stats = parts.reshape(*forms.shape, -1).sum(axis=3)
        return loglik, [stats, stats[:, :1, -1]]

    def information(self, point: Floats, outputs: Floats) -> Floats:
        """With the fused pass, by central differences of the gradient."""
        if self.n_terms or not isinstance(curves := self.curves, Normal):
            return super().information(point, outputs)
        layout, free = self.layout, self.layout.free[self.places[0]]
        steps = np.full(layout.n_free, 1e-4)
        steps[free] = curves.steps(self.params(point))

        def gradient(step: Floats) -> Floats:
            near = layout.moved(point, step)
            stats, sizes = self.e_step(near)[1]
            own = np.bincount(free.ravel(), curves.gradient(self.params(near), stats).ravel())
            return np.append(own, (sizes[:, 0] - sizes.sum() * self.shares(near))[1:])

        slopes = np.array([gradient(-h) - gradient(h) for h in np.diag(steps)]).T / (2 * steps)
        return np.asarray((slopes + slopes.T) / 2)

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        return self._loosened(super().random_starts(generator, count))

    def refit(
        self, starts: Floats, tables: Sequence[Table], max_iter: int
    ) -> tuple[Floats, Floats]:
        return super().refit(self._loosened(starts), tables, max_iter)

    def in_order(self, point: Floats) -> Floats:
        return super().in_order(self._settled(point))

    def reported(self, point: Floats) -> Floats:
        every = super().reported(point).copy()
        every[self.places[0]] = self.curves.reported(self.params(point))
        return every

    def is_identified(self) -> bool:
        """Yes-or-no answers at T common times have only 2ᵀ − 1 free frequencies."""
        visits = self.rows.data[0]
        if self.curves.binary and not self.n_terms and (most := int(visits.counts.max())) < 20:
            n_times = max(most, len(np.unique(visits.times)))
            if self.n_classes > 1 and n_times < 20 and self.n_parameters >= 2**n_times:
                return False
        return super().is_identified()

    def draw(self, point: Floats, rows: Table, generator: np.random.Generator) -> Table:
        visits = self.draw_visits(point, rows, generator)[0]
        return replace(rows, data=(self.curves.summed(visits),))

    def draw_visits(
        self, point: Floats, rows: Table, generator: np.random.Generator
    ) -> tuple[Visits, Ints]:
        """New values at the times of ``rows``, and each person's class."""
        visits, classes = rows.data[0], self.draw_classes(point, rows, generator).astype(np.int64)
        values = self.curves.draw(self.params(point), visits, classes, generator)
        return Visits.of(visits.people, visits.times, values, len(visits)), classes

    @cached_property
    def _strips(self) -> Floats:
        table = np.column_stack([self.rows.data[0].sums, self.weights])
        return lanes.to_strips(table, np.append(table[0, :-1], 0.0))

    def _with(self, point: Floats, params: Floats) -> Floats:
        return np.append(params, point[params.size :])

    def _loosened(self, starts: Floats) -> Floats:
        return np.array([self._with(s, self.curves.loosened(self.params(s))) for s in starts])

    def _settled(self, point: Floats) -> Floats:
        """The maximum, with each variance put at zero if the likelihood is no lower there."""
        if not np.array_equal(loose := self._loosened(point[None]), point[None]):
            with suppress(NoFit):  # EM may have been caught at a bound on its way.
                found = maximise(self, loose, 300, 1e-10)
                point = found.point if found.loglik > self.e_step(point)[0] else point
        for _ in range(len(point)):
            bounds = self.curves.bounds(self.params(point))
            level = self.e_step(point)[0] if bounds else 0.0
            for params in bounds:
                with suppress(NoFit):
                    found = maximise(self, self._with(point, params)[None], 300, 1e-10)
                    moved = params != self.params(point)
                    params = np.where(moved, params, self.params(found.point))
                    if self.e_step(near := self._with(found.point, params))[0] >= level - 1e-8:
                        point = near
                        break
            else:
                break
        return point

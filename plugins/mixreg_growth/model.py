"""The engine's general mixture, with people for rows and one block of normal curves."""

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
from mixreg_growth.curves import OfCurves
from mixreg_growth.normal import Normal
from mixreg_growth.visits import Visits


@dataclass(frozen=True)
class Growth(OfCurves, Product):
    """Without covariates, its E-step is the fused pass."""

    @cached_property
    def curves(self) -> Normal:
        return cast(Normal, self.blocks[0])

    @property
    def cost(self) -> int:
        each = int(self.rows.data[0].sums.size) * self.n_classes
        return 200_000 + each * (8 if self.n_terms else 1)

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        if self.n_terms:
            return super().e_step(point)
        loglik, stats = self._sweeps(point[None])[0]
        return loglik, [stats, stats[:, :1, -1]]

    def information(self, point: Floats, outputs: Floats) -> Floats:
        """With the fused pass, by central differences of the gradient."""
        if self.n_terms:
            return super().information(point, outputs)
        k, steps = self.n_classes, np.full(self.layout.n_free, 1e-4)
        steps[self.layout.free[self.places[0]]] = self.curves.steps(self.params(point))
        near = np.array([self.layout.moved(point, h) for h in (*np.diag(-steps), *np.diag(steps))])
        stats = np.array([stats for _, stats in self._sweeps(near)])
        own = self.curves.gradient(np.vstack([*near[:, self.places[0]]]), np.vstack([*stats]))
        of_shares = stats[:, :, 0, -1] - self.weights.sum() * near[:, -k:]
        below, above = np.vsplit(np.hstack([own.reshape(len(near), -1), of_shares]), 2)
        slopes = self.ties @ (below - above).T / (2 * steps)
        return np.asarray((slopes + slopes.T) / 2)

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        return self._loosened(super().random_starts(generator, count))

    def refit(
        self, starts: Floats, tables: Sequence[Table], max_iter: int
    ) -> tuple[Floats, Floats]:
        return super().refit(self._loosened(starts), tables, max_iter)

    def in_order(self, point: Floats) -> Floats:
        return super().in_order(self._settled(point))

    def draw(self, point: Floats, rows: Table, generator: np.random.Generator) -> Table:
        visits, classes = rows.data[0], self.draw_classes(point, rows, generator).astype(np.int64)
        values = self.responses(point, rows, classes, generator)
        drawn = self.curves.rows(Visits.of(visits.people, visits.times, values, len(visits)))
        return replace(rows, data=drawn.data)

    def responses(
        self, point: Floats, rows: Table, classes: Ints, generator: np.random.Generator
    ) -> Floats:
        """A random value at each time of ``rows``, given each person's class."""
        return self.curves.draw(self.params(point), rows.data[0], classes, generator)

    @cached_property
    def _strips(self) -> Floats:
        table = np.column_stack([self.rows.data[0].sums, self.weights])
        return lanes.to_strips(table, np.append(table[0, :-1], 0.0))

    def _sweeps(self, points: Floats) -> list[tuple[float, Floats]]:
        """At each point, the log-likelihood and the block's statistics."""
        every, found = self.curves.forms(points[:, self.places[0]]), []
        every[:, :, 0, -1] -= 2 * np.log(np.maximum(points[:, -self.n_classes :], LEAST))
        for forms in every:
            parts = np.zeros((self.n_classes, 6, forms.shape[2] * lanes.PARTS))
            loglik = fused.e_step(self._strips, forms, parts)
            found.append((loglik, parts.reshape(*forms.shape, -1).sum(axis=3)))
        return found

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

"""The mixture of generalised linear models, as the engine sees it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit
from mixreg.mixture.errors.louis import Differentiable
from mixreg.mixture.layout import LEAST, POSITIVE, REAL
from mixreg.mixture.responses import BINOMIAL, NORMAL, Response
from mixreg.mixture.starts import GAIN, LOGLIK, Runs
from mixreg_regression.layout import Whitened
from mixreg_regression.rows import Observations
from mixreg_regression.starts import random_starts
from mixreg_regression.sweep import sweep

LEAST_DISPERSION = 1e-9
"""Here a negative binomial is a Poisson."""
_NARROW, _ROWS_A_PARAMETER, _CHANCE = 10, 5, 0.01


class Sums(NamedTuple):
    """For each regression, weighted sums over its rows."""

    curvature: Floats
    slope: Floats
    size: Floats
    dispersion_slope: Floats
    dispersion_curvature: Floats


@dataclass(frozen=True)
class Regressions(Differentiable[Observations]):
    """A point holds each regression's coefficients and any dispersion, and then the membership.

    A class of zeros comes first, and has no parameters. A model of one class has none.
    """

    whitening: Floats
    """The rows' terms are the formula's, times this."""
    shared: Bools
    """Which of a regression's parameters are the same in all."""
    zero_class: bool

    @property
    def response(self) -> Response:
        return self.rows.response

    @property
    def first(self) -> int:
        """The first class that is a regression."""
        return int(self.zero_class and self.n_classes > 1)

    @cached_property
    def places(self) -> Ints:
        """Where regressions x parameters are in a point."""
        count = self.n_classes - self.first
        return np.arange(count * len(self.shared)).reshape(count, -1)

    @cached_property
    def layout(self) -> Whitened:
        k, p, own = self.n_classes, len(self.whitening), self.places
        width = max(1, self.n_terms)
        sets = np.append(np.full(own.size, REAL), np.full(k * width, REAL if self.n_terms else 0))
        sets[own[:, p:]], scales = POSITIVE, np.ones(len(sets))
        if self.response.code == NORMAL:
            spread = (float(np.std(self.rows.y - self.rows.offset)) if self.rows.y.size else 0) or 1
            scales[own[:, :p]], scales[own[:, p:]] = spread, spread**2
        tied = np.unique(np.where(self.shared, own[0], own).ravel(), return_inverse=True)[1]
        free = np.concatenate([tied, [-1] * width, tied.max() + 1 + np.arange((k - 1) * width)])
        inverse = np.asarray(np.linalg.inv(self.whitening), np.float64)
        return Whitened(
            sets, free, scales, places=own[:, :p], transform=self.whitening, inverse=inverse
        )

    @property
    def cost(self) -> int:
        each = len(self.rows.y) * self.n_classes * (len(self.shared) ** 2 + 30)
        return 100_000 + each // (20 if self._is_fused else 2)

    def parts(self, point: Floats) -> tuple[Floats, Floats]:
        """Regressions x coefficients of the whitened terms, and regressions x 1 of dispersions."""
        own, p = point[self.places], len(self.whitening)
        dispersions = own[:, p:] if self.response.dispersion else np.ones((len(own), 1))
        return own[:, :p] @ self.layout.inverse.T, dispersions

    def joined(self, coefficients: Floats, dispersions: Floats, membership: Floats) -> Floats:
        """Undo `parts`."""
        own = np.hstack([coefficients @ self.whitening.T, dispersions])[:, : len(self.shared)]
        return np.append(np.where(self.shared, own[0], own), membership)

    def predictors(self, point: Floats, rows: Observations) -> tuple[Floats, Floats]:
        """Regressions x rows of η, and the dispersions."""
        coefficients, dispersions = self.parts(point)
        return coefficients @ rows.x + rows.offset, dispersions

    # EM

    def e_step(self, point: Floats) -> tuple[float, tuple[Sums, Floats]]:
        if not self._is_fused:
            loglik, _, z = self.evaluate(point)
            return loglik, self.accumulate(point, z * self.weights)
        (coefficients, dispersions), p = self.parts(point), len(self.whitening)
        variances, code = dispersions.flatten(), self.response.code or NORMAL
        log_shares = np.log(np.maximum(point[-self.n_classes :], LEAST))
        loglik, totals = sweep(self.rows.strips, code, coefficients, variances, log_shares)
        size, half = totals[:, p, 0], totals[:, p, 1] * variances / 2
        sums = Sums(totals[:, :p, :p], totals[:, :p, p], size, half - size / 2, half)
        return loglik + self.rows.constant, (sums, size[:, None])

    def accumulate(self, point: Floats, z: Floats) -> tuple[Sums, Floats]:
        """The statistics for classes x units of memberships times weights."""
        rows, own = self.rows, self.rows.spread(z[self.first :])
        slopes = self.response.slopes(*self.predictors(point, rows), rows)
        curvature = np.array([rows.x * each @ rows.x.T for each in own * slopes.eta_eta])
        of_dispersion = (
            np.zeros(len(own)) if each is None else np.vecdot(own, each)
            for each in (slopes.dispersion, slopes.dispersion_dispersion)
        )
        sums = Sums(curvature, own * slopes.eta @ rows.x.T, own.sum(axis=1), *of_dispersion)
        return sums, self.membership.accumulate(self.split(point)[1], rows.design, z)

    def m_step(self, stats: tuple[Sums, Floats], previous: Floats) -> Floats:
        sums, (coefficients, dispersions) = stats[0], self.parts(previous)
        if not sums.size.min() > 1e-10:
            raise NoFit("a class emptied")
        step = self._newton(sums)
        if self.response.code == NORMAL:
            dispersions = self._variances(sums, step, dispersions[:, 0])[:, None]
        else:
            # If no η changes by more than r, the curvature grows by at most exp(r). So this much
            # of the step is sure to gain.
            r = np.abs(step) @ self.rows.reach[:, None] + LEAST
            r = r.max() if self.shared.any() else r
            step *= np.log1p(r) / r
            if self.response.dispersion:
                slope, curve = map(self._pooled, sums[3:])
                move = slope / np.maximum(curve, np.abs(slope) + LEAST)
                dispersions = np.maximum(dispersions * np.exp(move)[:, None], LEAST_DISPERSION)
        membership = self.membership.m_step(stats[1], self.split(previous)[1])
        return self.joined(coefficients + step, dispersions, membership)

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        rows = self.rows
        require_memory(80 * len(rows.y) * self.n_classes, "Holding the classes", "Fit fewer.")
        logs = rows.summed(self.response.log_density(*self.predictors(point, rows), rows))
        if self.first:  # The constants are 0 for responses of 0.
            logs = np.vstack([np.where(rows.summed(rows.y[None]) > 0, -np.inf, 0), logs])
        logs += self.membership.log_priors(self.split(point)[1], rows.design)
        peaks = logs.max(axis=0)
        logs -= peaks
        totals = np.exp(logs, out=logs).sum(axis=0)
        logliks = peaks + np.log(totals) + rows.constants
        return float(self.weights @ logliks), logliks, np.divide(logs, totals, out=logs)

    # Starts and ends

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        require_memory(16 * count * len(self.layout.free), "Holding the starts", "Lower n_init.")
        return random_starts(self, generator, count)

    def advance(self, runs: Runs, most_steps: int, tol: float) -> None:
        """A run that ends at a spurious maximum has failed."""
        super().advance(runs, most_steps, tol)
        ended = (runs.states[:, GAIN] <= tol) & np.isfinite(runs.states[:, LOGLIK])
        for run in np.flatnonzero(ended):
            if self.is_spurious(runs.points[run]):
                runs.states[run, LOGLIK] = -np.inf
                runs.failures[run] = (
                    "a class was a line through a few rows that lie on it by chance"
                )

    def is_spurious(self, point: Floats) -> bool:
        """Whether a normal class with a variance of its own is a few rows that happen to line up.

        Among n rows, about C(n, m)·(σ/s)^(m − p) sets of m lie within σ of a line of p
        coefficients, where s is the residual standard deviation of all classes together.
        """
        if self.response.code != NORMAL or self.shared[-1] or self.n_classes == 1:
            return False
        n, p, variances = (
            self.rows.n_rows,
            int((~self.shared).sum()) - 1,
            self.parts(point)[1][:, 0],
        )
        enough = _ROWS_A_PARAMETER * (p + 1)
        if self.rows.single and self.shares(point).min() * n > 2 * enough:
            return False
        m = self.e_step(point)[1][0].size
        narrowness = np.log(m @ variances / n / variances) / 2
        sets = -special.betaln(m + 1, np.abs(n - m) + 1) - math.log1p(n) - (m - p) * narrowness
        by_chance = (m < enough) & (narrowness > math.log(_NARROW)) & (sets > math.log(_CHANCE))
        return bool((by_chance | (m < p + 1)).any())

    def is_identified(self) -> bool:
        rows, most = self.rows, self.rows.n_rows
        if self.n_classes > 1 and self.response.code == BINOMIAL:
            most = min(float(rows.weights @ rows.summed(rows.trials)), rows.n_free_frequencies)
        alike = self.shared.all() and len(self.places) > 1
        return self.n_classes == 1 or (self.n_parameters <= most and not alike)

    def in_order(self, point: Floats) -> Floats:
        order = np.argsort(-self.shares(point)[self.first :], kind="stable")
        membership = self.split(point)[1][[*range(self.first), *(order + self.first)]]
        return np.append(point[self.places[order]], membership)

    def grown(self, point: Floats, k: int) -> Floats | None:
        if self.zero_class and not self.first:
            return None
        k = max(k, self.first)
        own = point[self.places[[*range(len(self.places)), k - self.first]]]
        return np.append(own, self.halved(self.split(point)[1], k))

    def draw(
        self, point: Floats, rows: Observations, generator: np.random.Generator
    ) -> Observations:
        classes = self.draw_classes(point, rows, generator)
        return replace(rows, y=self.responses(point, rows, classes, generator))

    def responses(
        self, point: Floats, rows: Observations, classes: Ints, generator: np.random.Generator
    ) -> Floats:
        """A random response for each row, given each unit's class."""
        own, (eta, dispersions) = np.repeat(classes, rows.sizes), self.predictors(point, rows)
        at = np.maximum(own - self.first, 0)
        y = self.response.draw(eta[at, range(len(at))], dispersions[at, 0], rows.trials, generator)
        return np.where(own < self.first, 0.0, y)

    # Standard errors

    @cached_property
    def class_places(self) -> list[Ints]:
        return [*np.empty((self.first, 0), np.int64), *self.places]

    def class_scores(self, point: Floats, rows: Observations) -> list[Floats]:
        found = self.response.slopes(*self.predictors(point, rows), rows)
        slopes = found.eta[:, None] * rows.x
        if self.response.dispersion:
            slopes = np.hstack([slopes, found.dispersion[:, None]])
        return [*np.empty((self.first, 0, len(rows))), *map(rows.summed, slopes)]

    def add_curvature(self, point: Floats, rows: Observations, z: Floats, out: Floats) -> None:
        found, x = self.response.slopes(*self.predictors(point, rows), rows), rows.x
        for k, own in enumerate(rows.spread(z[self.first :])):
            terms, last = self.places[k, : len(x)], self.places[k, -1]
            out[np.ix_(terms, terms)] += x * (own * found.eta_eta[k]) @ x.T
            if self.response.dispersion:
                out[terms, last] += x @ (own * found.eta_dispersion[k])
                out[last, terms] = out[terms, last]
                out[last, last] += own @ found.dispersion_dispersion[k]

    @cached_property
    def _is_fused(self) -> bool:
        plain = self.rows.single and not self.n_terms and not self.first
        return plain and self.response.code is not None

    def _newton(self, sums: Sums) -> Floats:
        """Regressions x terms. A tiny ridge holds a term still in a class that never sees it."""
        p = len(self.whitening)
        ridge = 1e-14 * np.einsum("kii->k", sums.curvature) + LEAST
        curvature = sums.curvature + ridge[:, None, None] * np.eye(p)
        try:
            if not self.shared[:p].any():
                return np.asarray(np.linalg.solve(curvature, sums.slope[:, :, None])[:, :, 0])
            ties = self.ties[:, self.layout.places].transpose(1, 0, 2)
            ties = ties[:, ties.any(axis=(0, 2))]
            total = (ties @ curvature @ ties.mT).sum(axis=0)
            return np.asarray(
                np.linalg.solve(total, np.einsum("kfp,kp->f", ties, sums.slope)) @ ties
            )
        except np.linalg.LinAlgError:
            raise NoFit("a class has too few rows for its terms") from None

    def _variances(self, sums: Sums, step: Floats, previous: Floats) -> Floats:
        """From the squared residuals before the step, less what it takes from them."""
        before = 2 * sums.dispersion_curvature
        gain = np.vecdot(step, 2 * sums.slope - (sums.curvature @ step[:, :, None])[:, :, 0])
        squares = np.maximum(before - gain, 1e-13 * before) * previous
        variances = self._pooled(squares) / self._pooled(sums.size)
        if not variances.min() > self.rows.rounding:
            raise NoFit("a class's rows lie exactly on its line, which leaves it no variance")
        return variances

    def _pooled(self, sums: Floats) -> Floats:
        """Those of the dispersion, over all the classes that share it."""
        return np.full(len(sums), sums.sum()) if self.shared[-1] else sums

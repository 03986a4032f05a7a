"""Normal trajectories: in a class, y = Xβ + ZLu + e, with u standard normal.

X has the powers of time, Z the first two, and L is lower triangular, so LLᵀ has no negative
variance. A person enters only through the sums of vvᵀ for v = (y, 1, t, t², ...), taken apart for
each residual variance. With r = y − Xβ and W the residuals' precisions, six *forms* are linear in
those sums:

    b = rᵀWr + Σ log 2πσ²,   c = (ZL)ᵀWr,   M = I + (ZL)ᵀW(ZL).

The log density is −(b + log det M − cᵀM⁻¹c) / 2. Given y, u has mean M⁻¹c and covariance M⁻¹.
"""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import POSITIVE, REAL
from mixreg.mixture.product import Block, Table
from mixreg_growth.curves import Curves, in_classes
from mixreg_growth.visits import Scale, Visits

ZERO = 1e-6
"""A wave's residual variance is held at or above this share of the outcome's, and is zero there."""
_COLLAPSED = 1e-11
"""Less of the outcome's variance than this is lost in the rounding of the sums."""
# The forms, and the moments of (1, u₁, u₂), are both in the order 00, 01, 02, 11, 12, 22.
_LEFT, _RIGHT = np.triu_indices(3)
_PAIR = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_IN_SQUARE = np.array([1.0, -2, -2, 1, 2, 1])[:, None]
"""The multiple of each form times its moment in the expected (r − ZLu)ᵀW(r − ZLu)."""
_EFFECTS = ("intercept variance", "intercept-slope covariance", "slope variance")


class Normal(Curves, Block):
    """A class's parameters are β, the entries of L by row, and the residual variances.

    ``waves`` are the times that have a residual variance each; None for one in all. The block's
    ``data`` is `Visits`.
    """

    sets: Ints
    shared: Bools

    def __init__(
        self,
        variable: Any,
        degree: int,
        time: Scale,
        outcome: Scale,
        n_random: int,
        waves: Floats | None,
        equal_random: bool,
        equal_residuals: bool,
    ) -> None:
        super().__init__(variable, degree, time)
        self.outcome, self.n_random, self.waves = outcome, n_random, waves
        self.equal_random, self.equal_residuals = equal_random, equal_residuals
        p, q = self.n_terms, n_random
        whens = [""] if waves is None else [f" at time {wave:.12g}" for wave in waves]
        sizes = p, q * (q + 1) // 2, len(whens)
        self.n_waves = len(whens)
        self.effects, self.residuals = slice(p, p + sizes[1]), slice(p + sizes[1], None)
        self.names += [(variable, name) for name in _EFFECTS[: sizes[1]]]
        self.names += [(variable, f"residual variance{when}") for when in whens]
        self.sets = np.repeat([REAL, REAL, POSITIVE], sizes)
        self.shared = np.repeat([False, equal_random, equal_residuals], sizes)
        self.lower, self._adding, self._products = _places(p, q)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Any:
        raise NotImplementedError("A person is several rows: use rows.")

    def sample(self, params: Floats, classes: Ints, generator: Any) -> dict[Any, Any]:
        raise NotImplementedError("A person's values depend on the times: use draw.")

    def rows(self, visits: Visits) -> Table:
        """A person has each wave's sums, and then 1."""
        n, p = len(visits), self.n_terms
        require_memory(32 * n * p * 3 * self.n_waves, "Holding the sums", "Lower the degree.")
        powers, y = self.time.powers(visits.times, 2 * p - 1), self.outcome(visits.values)
        cells = visits.people * self.n_waves + self._waves_of(visits)
        sums = np.ones((n, 3 * p * self.n_waves + 1))
        for j, each in enumerate((*powers, *powers[:p] * y, y * y)):
            sums[:, j : -1 : 3 * p] = np.bincount(cells, each, n * self.n_waves).reshape(n, -1)
        data = replace(visits, sums=sums)
        return Table(np.ones(n), np.empty((n, 0)), (data,), visits.counts[:, None] > 0)

    def forms(self, params: Any) -> Any:
        """... x 6 x sums: the coefficients of b, c₁, c₂, M₁₁, M₁₂ and M₂₂. Also for complex."""
        p, lead, variances = self.n_terms, params.shape[:-1], params[..., self.residuals]
        rows = np.zeros((*lead, 3, p + 1), params.dtype)  # Times v, they are r and the row of ZL.
        rows[..., 0, 0], rows[..., 0, 1:] = 1, -params[..., :p]
        rows[..., 1 + self.lower[1], 1 + self.lower[0]] = params[..., self.effects]
        products = rows[..., _LEFT, :, None] * rows[..., _RIGHT, None, :]
        each = (products.reshape(*lead, 6, 1, -1) @ self._adding) / variances[..., None, :, None]
        each[..., 0, :, 0] += np.log(2 * math.pi * self.outcome.spread**2 * variances)
        forms = np.zeros((*lead, 6, 3 * p * self.n_waves + 1), params.dtype)
        forms[..., :-1], forms[..., 3::2, -1] = each.reshape(*lead, 6, -1), 1
        return forms

    def add_log_density(self, params: Floats, data: Visits, out: Floats) -> None:
        b, c1, c2, m11, m12, m22 = self._evaluated(params, data)
        ratio = m12 / m11
        rest, c2 = m22 - ratio * m12, c2 - ratio * c1
        out -= (b + np.log(m11 * rest) - c1 * c1 / m11 - c2 * c2 / rest) / 2

    def accumulate(self, params: Floats, data: Visits, z: Floats) -> Floats:
        """Classes x moments x sums."""
        if not params.any():  # A start, which has no random effects yet.
            params = params + (self.sets == POSITIVE)
        return np.asarray(self._moments(params, data) * z[:, None] @ data.sums)

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        """With parameter expansion (Liu, Rubin and Wu 1998): L is any matrix, and u has a mean and
        a covariance. Plain EM crawls when a variance is near zero, or the residuals are small."""
        k, p, q = len(stats), self.n_terms, self.n_random
        by_wave = stats[:, :, :-1].reshape(k, 6, self.n_waves, -1).swapaxes(1, 2)
        products, counts = by_wave[:, :, *self._products], by_wave[:, :, 0, 0]
        variances = previous[:, self.residuals] if previous.any() else np.ones(counts.shape)
        normal = (products / variances[:, :, None, None]).sum(axis=1)
        old = np.hstack([previous[:, :p], self._factors(previous).reshape(k, -1)])
        new = old + self._step(normal[:, 1:, 1:], normal[:, 1:, 0], old)

        misfit = np.hstack([np.ones((k, 1)), -new])[:, None]
        squares = (misfit[:, :, None] @ products @ misfit[..., None])[:, :, 0, 0]
        params = np.empty(previous.shape)
        params[:, :p] = new[:, :p]
        params[:, self.residuals] = self._variances(squares, counts)
        if q:
            moments = stats[:, :, -1][:, _PAIR[: q + 1, : q + 1]]
            sizes, sums, loadings = (
                moments[:, :1, :1],
                moments[:, 1:, :1],
                new[:, p:].reshape(k, q, q),
            )
            scatter = moments[:, 1:, 1:] - sums * sums.mT / sizes
            spread = scatter.sum(axis=0) / sizes.sum() if self.equal_random else scatter / sizes
            params[:, :q] += (loadings @ sums / sizes)[:, :, 0]
            covariance = loadings @ spread @ loadings.mT
            params[:, self.effects] = _cholesky(covariance)[:, *self.lower]
        return params

    def scores(self, params: Floats, data: Visits) -> Floats:
        """Those of the complete data, averaged over u (Fisher's identity)."""
        slopes, moments = self._slopes(params), self._moments(params, data)
        return np.array(
            [
                sum(s[:, j] @ data.sums.T * m[j] for j in range(6))
                for s, m in zip(slopes, moments, strict=True)
            ]
        )

    def curvature(self, params: Floats, data: Visits, z: Floats) -> Floats:
        """By central differences."""

        def total(step: Floats) -> Floats:
            near = self.moved(params, step)
            return self.gradient(near, self.accumulate(near, data, z))

        steps = self.steps(params)
        slopes = np.stack([total(-h) - total(h) for h in np.diag(steps)], axis=2) / (2 * steps)
        return np.asarray((slopes + slopes.mT) / 2)

    def gradient(self, params: Floats, stats: Floats) -> Floats:
        """Classes x parameters: Σ z·scores, from what `accumulate` returned."""
        return np.asarray((self._slopes(params) * stats[:, None]).sum(axis=(2, 3)))

    def steps(self, params: Floats) -> Floats:
        return np.where(self.sets == POSITIVE, 1e-4, 1e-4 * self._noise(params))

    def draw(
        self, params: Floats, visits: Visits, classes: Ints, generator: np.random.Generator
    ) -> Floats:
        """A random value for each measurement, given each person's class."""
        own, q = params[classes, : self.n_terms], self.n_random
        u = generator.normal(size=(len(classes), q, 1))
        own[:, :q] += (self._factors(params)[classes] @ u)[:, :, 0]
        means = (own[visits.people].T * self.time.powers(visits.times, self.n_terms)).sum(axis=0)
        variances = params[:, self.residuals][classes[visits.people], self._waves_of(visits)]
        return self.mean(generator.normal(means, np.sqrt(variances)))

    def own_coefficients(self, params: Floats, rows: Table) -> Floats:
        own, q = super().own_coefficients(params, rows), self.n_random
        own[:, :q] += self._factors(params) @ self._moments(params, rows.data[0])[:, 1 : q + 1]
        return own

    def reported(self, params: Floats) -> Floats:
        factors = self.time.to_raw(self.n_random) @ self._factors(params)
        variances = np.hstack([(factors @ factors.mT)[:, *self.lower], params[:, self.residuals]])
        coefficients = self.raw_coefficients(params[:, : self.n_terms])
        return np.hstack([coefficients, self.outcome.spread**2 * variances])

    def loosened(self, params: Floats) -> Floats:
        """Parameters to start from: near these, but off any boundary that EM cannot leave."""
        params, diagonal = params.copy(), self._diagonal()
        least = 0.2 * self._noise(params)
        for at, floor in ((diagonal, least), (self.residuals, least**2)):
            params[:, at] = np.where(np.abs(params[:, at]) < floor / 10, floor, params[:, at])
        return params

    def bounds(self, params: Floats) -> list[Floats]:
        """Parameters near these with a variance at zero, which EM would only creep towards."""
        noise, found = self._noise(params), []
        sizes = np.where(self.sets == POSITIVE, np.sqrt(np.abs(params)), np.abs(params)) / noise
        # All of L, its last entry, and each wave's variance.
        places = [np.arange(len(self.names))[self.effects], self._diagonal()[1:]]
        if self.n_random and self.n_waves > 1:
            places += list(np.arange(len(self.names))[self.residuals, None])
        for at in filter(len, places):
            least = ZERO if self.sets[at[0]] == POSITIVE else 0.0
            small = (sizes[:, at] < 0.1).all(axis=1) & (params[:, at] != least).any(axis=1)
            together = [np.arange(len(params))] if small.any() else []
            for classes in together if self.shared[at[0]] else np.flatnonzero(small)[:, None]:
                found.append(params.copy())
                found[-1][np.ix_(classes, at)] = least
        return found

    def at_bound(self, params: Floats) -> Bools:
        """The variances and covariances that are zero."""
        zero = np.zeros(params.shape, bool)
        zero[:, self.effects] = ~params[:, self.effects].any(axis=1, keepdims=True)
        if self.n_random and self.n_waves > 1:
            zero[:, self.residuals] = params[:, self.residuals] <= ZERO
        return zero

    def notes(self, params: Floats) -> list[str]:
        notes = [
            f"The {name} is at zero{in_classes(zero)}, its least value, so it has no standard "
            "error."
            for (_, name), zero in zip(self.names, self.at_bound(params).T, strict=True)
            if zero.any() and " variance" in name
        ]
        on_a_line = (params[:, self._diagonal()] == 0).any(axis=1)
        if (singular := on_a_line & params[:, self.effects].any(axis=1)).any():
            notes.append(
                f"The slope has zero variance given the intercept{in_classes(singular)}: their "
                'correlation is 1 or -1. random="intercept" may fit as well.'
            )
        return notes

    def _waves_of(self, visits: Visits) -> Ints | int:
        return 0 if self.waves is None else np.searchsorted(self.waves, visits.times)

    def _diagonal(self) -> Ints:
        return self.n_terms + np.flatnonzero(np.equal(*self.lower))

    def _noise(self, params: Floats) -> float:
        """The size of a typical residual."""
        return math.sqrt(params[:, self.residuals].mean())

    def _factors(self, params: Floats) -> Floats:
        """Each class's L."""
        factors = np.zeros((len(params), self.n_random, self.n_random))
        factors[:, *self.lower] = params[:, self.effects]
        return factors

    def _evaluated(self, params: Floats, data: Visits) -> Floats:
        """Forms x classes x people."""
        return np.asarray(self.forms(params).swapaxes(0, 1) @ data.sums.T)

    def _moments(self, params: Floats, data: Visits) -> Floats:
        """Classes x 6 x people: those of (1, u₁, u₂), given the person's values."""
        _, c1, c2, m11, m12, m22 = self._evaluated(params, data)
        ratio = m12 / m11
        v22 = 1 / (m22 - ratio * m12)
        u2 = (c2 - ratio * c1) * v22
        u1, v12 = c1 / m11 - ratio * u2, -ratio * v22
        second = u1 * u1 + 1 / m11 - ratio * v12, u1 * u2 + v12, u2 * u2 + v22
        return np.stack([np.ones(u1.shape), u1, u2, *second], axis=1)

    def _slopes(self, params: Floats) -> Floats:
        """Classes x free parameters x moments x sums, of the complete data's log-likelihood."""
        h = 1e-30  # f(x + ih) has f′(x)h as its imaginary part, without cancellation.
        steps = np.where(self.sets == POSITIVE, params, 1)[:, None] * np.eye(params.shape[1])
        return np.asarray(self.forms(params[:, None] + 1j * h * steps).imag * _IN_SQUARE / (-2 * h))

    def _step(self, normal: Floats, targets: Floats, old: Floats) -> Floats:
        """From ``old`` to the solution of all classes' normal equations, which may share L."""
        (k, size), p = old.shape, self.n_terms
        places = np.arange(k * size).reshape(k, size)
        if self.equal_random:
            places[:, p:] = places[0, p:]
        cells, n = places[:, :, None] * k * size + places[:, None], k * size
        joint = np.bincount(cells.ravel(), normal.ravel(), n * n).reshape(n, n)
        slopes = np.bincount(
            places.ravel(), (targets - (normal @ old[:, :, None])[:, :, 0]).ravel(), n
        )
        # Damping leaves what the data do not determine where it was.
        joint.flat[:: n + 1] = joint.diagonal() * (1 + 1e-12) + 1e-100
        return np.asarray(np.linalg.solve(joint, slopes)[places])

    def _variances(self, squares: Floats, counts: Floats) -> Floats:
        """Classes x waves, or 1 x waves. Random effects can take up one wave's variance each."""
        if self.equal_residuals:
            squares, counts = squares.sum(axis=0)[None], counts.sum(axis=0)[None]
        elif len(counts) > 1 and not (counts.sum(axis=1) >= 2 * len(self.names)).all():
            raise NoFit("a class has too few measurements for a residual variance of its own")
        variances = squares / counts
        if self.n_random and self.n_waves > 1:
            if ((variances > ZERO).sum(axis=1) >= max(1, self.n_waves - self.n_random)).all():
                return np.maximum(variances, ZERO)
        elif (variances > _COLLAPSED).all():
            return variances
        raise NoFit("the curves pass through the measurements, which leaves no residual variance")


@cache
def _places(p: int, q: int) -> tuple[Any, Floats, Any]:
    """For p terms and q random effects: the entries of L, and two maps of a wave's sums."""
    # The sums are of 1, t, ..., t²ᵈ; y, yt, ..., ytᵈ; and y². This finds them in vvᵀ.
    cells = np.full((p + 1, p + 1), 3 * p - 1)
    cells[1:, 1:] = np.add.outer(range(p), range(p))
    cells[0, 1:] = cells[1:, 0] = np.arange(2 * p - 1, 3 * p - 1)
    # The M-step regresses y on X and on each uₐzᵢ. This finds their products in the statistics.
    of_u = np.append([0] * (p + 1), np.tile(range(1, q + 1), q)).astype(int)
    of_v = np.append(range(p + 1), np.repeat(range(1, q + 1), q)).astype(int)
    products = _PAIR[np.ix_(of_u, of_u)], cells[np.ix_(of_v, of_v)]
    return np.tril_indices(q), np.eye(3 * p)[cells.ravel()], products


def _cholesky(covariances: Floats) -> Floats:
    """Of matrices of 1 x 1 or 2 x 2, which may be singular."""
    factors = np.zeros(covariances.shape)
    factors[:, :, 0] = covariances[:, :, 0] / np.sqrt(np.maximum(covariances[:, :1, 0], 1e-300))
    rest = covariances[:, 1:, 1:] - factors[:, 1:, :1] ** 2
    factors[:, 1:, 1:] = np.sqrt(np.maximum(rest, 0))
    return factors

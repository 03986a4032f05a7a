"""Measurements that depend on each other within a class: Gaussian or t, some on logarithms.

All is in z-scores. With P the inverse of the covariances of a row's observed columns, padded with
zeros, the row's *pull* is w = P (x − mean). Then Σ w is its expected residual, gaps included.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.mixture.em import NoFit
from mixreg.mixture.layout import POSITIVE, REAL
from mixreg.mixture.product import Limits
from mixreg_families.base import COLLAPSED, BuiltIn
from mixreg_families.blocks import Lognormal, Normal

MODELS = ("VVV", "EEE", "VVI", "EEI")
LEAST_DF, FIRST_DF, MOST_DF = 0.5, 10.0, 200.0
_ON_A_LINE = 1e-8
"""If a class's other columns leave less of one's variance than this, its inverse has no digits."""


@dataclass(frozen=True)
class Points:
    """Rows x columns of z-scores with NaN for gaps, and each row's log Jacobian."""

    values: Floats
    jacobians: Floats

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.values[rows], self.jacobians[rows])

    @cached_property
    def columns(self) -> Floats:
        return np.nan_to_num(np.ascontiguousarray(self.values.T))

    @cached_property
    def patterns(self) -> tuple[Bools, Ints]:
        """The distinct sets of observed columns, and each row's place among them."""
        seen = ~np.isnan(self.values)
        if seen.all():
            return np.ones((1, seen.shape[1]), bool), np.zeros(len(seen), np.int64)
        found, places = np.unique(seen, axis=0, return_inverse=True)
        return np.ascontiguousarray(found), places.ravel()


class Geometry(NamedTuple):
    """Each class's view of the rows."""

    precisions: Floats
    """Classes x patterns x columns x columns."""
    log_determinants: Floats
    pulls: Floats
    """Classes x columns x rows."""
    distances: Floats
    """Classes x rows, squared."""
    df: Floats
    logs: Floats
    """For the t family, log(1 + distance / df)."""


@dataclass(frozen=True)
class Sums:
    """Over rows, with u = (df + d) / (df + distance), or 1 for a Gaussian: z, z·u, z·u·w,
    z·(u·w·wᵀ − P), and z times the first and second derivatives in log df."""

    terms: tuple[Floats, ...]

    def __add__(self, other: Self) -> Self:
        return type(self)(tuple(map(np.add, self.terms, other.terms)))


class Elliptical(BuiltIn):
    """The means, the variances, any covariances, and any degrees of freedom.

    Parameters
    ----------
    codings : dict
        For each column, that of `Normal` or `Lognormal`.
    model : str
        One of `MODELS`.
    logged : collection
        The columns that are taken on logarithms.
    df : float or None
        Infinite for a Gaussian; None to estimate it in each class.
    """

    scales: Floats
    sets: Ints
    _last: tuple[Points, bytes, Geometry] | None = None

    def __init__(
        self,
        codings: dict[Any, Any],
        model: str = "VVV",
        logged: Collection[Any] = (),
        df: float | None = math.inf,
    ) -> None:
        super().__init__(codings)
        self.df = None if df is None else float(df)
        self.equal, self.d = model[0] == "E", (d := len(codings))
        self.centre, self.spread = np.array([*codings.values()]).T
        self.logged, columns = np.array([name in logged for name in codings]), [*codings]
        above = np.triu_indices(d, d if model[2] == "I" else 1)
        self.i, self.j = (np.append(np.arange(d), each) for each in above)
        self._cells = np.full((d, d), -1)  # Each covariance's place among the parameters.
        self._cells[self.i, self.j] = self._cells[self.j, self.i] = d + np.arange(len(self.i))
        words = ("mean", "variance", "covariance")
        words = words if df == math.inf else ("location", "squared scale", "co-scale")
        of = [" of log" if each else "" for each in self.logged]
        self.names = [(name, word + of[j]) for word in words[:2] for j, name in enumerate(columns)]
        self.names += [
            (columns[i], f"{words[2]}{of[i]} with {'log ' if of[j] else ''}{columns[j]}")
            for i, j in zip(*above, strict=True)
        ]
        n_df = int(df is None)
        self.names += [(columns[0], "df")] * n_df
        self.sets = np.repeat([REAL, POSITIVE, REAL, POSITIVE], [d, d, len(above[0]), n_df])
        self.shared = np.repeat([False, self.equal, False], [d, len(self.i), n_df])
        self.units = np.concatenate([self.spread, self.spread[self.i] * self.spread[self.j]])
        self.scales = np.append(self.units, [MOST_DF] * n_df)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Points:
        y = np.hstack(
            [
                (Lognormal if logged else Normal).numbers(frame[[name]])
                for name, logged in zip(self.codings, self.logged, strict=True)
            ]
        )
        jacobians = -np.nansum(y * self.logged + np.log(self.spread), axis=1)
        return Points((y - self.centre) / self.spread, jacobians)

    def add_log_density(self, params: Floats, data: Points, out: Floats) -> None:
        found, (seen, places) = self._view(params, data), data.patterns
        d, df = seen.sum(axis=1), found.df[:, None]
        each = places if len(seen) > 1 else slice(None)
        if self.df == math.inf:
            constants = -d / 2 * math.log(2 * math.pi)
            out -= found.distances / 2
        else:
            constants = special.gammaln((df + d) / 2) - special.gammaln(df / 2)
            constants -= d / 2 * np.log(math.pi * df)
            out -= (df + d[each]) / 2 * found.logs
        out += (constants - found.log_determinants / 2)[:, each] + data.jacobians

    def accumulate(self, params: Floats, data: Points, z: Floats) -> Sums:
        found, (seen, places) = self._view(params, data), data.patterns
        zu, of_df, sizes = z, np.zeros((2, len(z))), z.sum(axis=1)
        if self.df != math.inf and params.any():
            u, *slopes = _tails(found, data)
            zu, of_df = z * u, np.array([np.einsum("kn,kn->k", z, each) for each in slopes])
        by_pattern = sizes[:, None]
        if len(seen) > 1:
            by_pattern = np.array([np.bincount(places, own, len(seen)) for own in z])
        weighted = found.pulls * zu[:, None]
        products = weighted @ found.pulls.swapaxes(1, 2)
        products -= np.einsum("kp,kpij->kij", by_pattern, found.precisions)
        return Sums((sizes, zu.sum(axis=1), weighted.sum(axis=2), products, *of_df))

    def m_step(self, stats: Sums, previous: Floats) -> Floats:
        """EM's step for the means and covariances, and Newton's for log df."""
        sizes, masses, pulls, products, slope, bend = stats.terms
        means, old, df = self._unpacked(previous)
        shifts = (old @ pulls[..., None]) / masses[:, None, None]
        scatters = old @ products @ old + sizes[:, None, None] * old
        scatters -= masses[:, None, None] * shifts * shifts.swapaxes(1, 2)
        if self.equal:
            scatters[:], sizes = scatters.sum(axis=0), sizes.sum(keepdims=True)
        # One triangle's rounding alone would hide a collapse onto a line.
        new = (scatters + scatters.swapaxes(1, 2)) * (self._cells >= 0) / (2 * sizes[:, None, None])
        if _has_collapsed(np.ascontiguousarray(new)):
            raise NoFit(f"a class collapsed in {', '.join(map(repr, self.codings))}")
        parts = [self.centre + (means + shifts[..., 0]) * self.spread]
        parts.append(new[:, self.i, self.j] * self.units[self.d :])
        if self.df is None:
            parts.append(next_df(df, slope, bend)[:, None])
        return np.concatenate(parts, axis=1)

    def scores(self, params: Floats, data: Points) -> Floats:
        found = self._view(params, data)
        weighted, of_df = found.pulls, np.zeros(found.distances.shape)
        if self.df != math.inf:
            u, of_df, _ = _tails(found, data)
            weighted = weighted * u[:, None]
        products = weighted[:, self.i] * found.pulls[:, self.j]
        products -= found.precisions[:, :, self.i, self.j].swapaxes(1, 2)[..., data.patterns[1]]
        slopes = np.hstack([weighted, products, of_df[:, None]])[:, : params.shape[1]]
        return np.asarray(slopes * self._to_free(params)[..., None])

    def curvature(self, params: Floats, data: Points, z: Floats) -> Floats:
        """By central differences of the summed scores, in all classes at once."""

        def slopes(at: Floats) -> Floats:
            _, _, pulls, products, of_df, _ = Elliptical.accumulate(self, at, data, z).terms
            every = np.hstack([pulls, products[:, self.i, self.j], of_df[:, None]])
            return np.asarray(every[:, : at.shape[1]])

        # A column's spread given the others is what a step must be small against.
        given = 1 / np.sqrt(np.linalg.inv(self._unpacked(params)[1]).diagonal(axis1=1, axis2=2))
        sizes = np.hstack([given, given[:, self.i] * given[:, self.j]]) * self.units
        steps = 1e-4 * np.hstack([sizes, params[:, len(self.units) :]])
        changes = [
            (slopes(params + steps * unit) - slopes(params - steps * unit))
            / (steps @ unit)[:, None]
            for unit in np.eye(params.shape[1])
        ]
        total = -np.stack(changes, axis=2) / 2 * self._to_free(params)[..., None]
        total *= np.where(self.sets == POSITIVE, params, 1)[:, None] * ~self._held(params)[:, None]
        return np.asarray((total + total.swapaxes(1, 2)) / 2)

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        means, covariances, df = self._unpacked(params)
        u = generator.normal(size=(len(classes), self.d))
        for k, root in enumerate(np.linalg.cholesky(covariances)):
            u[classes == k] = u[classes == k] @ root.T
        if self.df != math.inf:
            u /= np.sqrt(generator.chisquare(df[classes]) / df[classes])[:, None]
        y = self.centre + self.spread * (means[classes] + u)
        y[:, self.logged] = np.exp(y[:, self.logged])
        return dict(zip(self.codings, y.T, strict=True))

    def limits(self, params: Floats, sizes: Floats) -> Limits:
        held = self._held(params)
        yield held & (params > FIRST_DF), f"it ran to {MOST_DF:g}, where the tails are a normal's"
        yield held & (params < FIRST_DF), f"it ran down to its bound of {LEAST_DF:g}"

    def _view(self, params: Floats, data: Points) -> Geometry:
        """The last is kept, as an E-step asks for it twice."""
        last = self._last
        if last is None or last[0] is not data or last[1] != params.tobytes():
            last = self._last = data, params.tobytes(), _geometry(*self._unpacked(params), data)
        return last[2]

    def _held(self, params: Floats) -> Bools:
        is_df = np.arange(params.shape[1]) == len(self.units)
        return np.asarray(is_df & ((params > 0.999 * MOST_DF) | (params < 1.001 * LEAST_DF)))

    def _to_free(self, params: Floats) -> Floats:
        """From slopes in the terms of `Sums` to those in the free parameters."""
        factors = np.ones(params.shape)
        factors[:, : len(self.units)] /= self.units
        factors[:, self.d : 2 * self.d] *= params[:, self.d : 2 * self.d] / 2
        return factors * ~self._held(params)

    def _unpacked(self, params: Floats) -> tuple[Floats, Floats, Floats]:
        """Means, covariances and degrees of freedom. Zeros stand for N(0, I)."""
        k, d = len(params), self.d
        if not params.any():
            return np.zeros((k, d)), np.tile(np.eye(d), (k, 1, 1)), np.full(k, self.df or FIRST_DF)
        covariances = (params / self.scales).take(self._cells, axis=1) * (self._cells >= 0)
        df = params[:, -1].copy() if self.df is None else np.full(k, self.df)
        return (params[:, :d] - self.centre) / self.spread, covariances, df


def _geometry(means: Floats, covariances: Floats, df: Floats, data: Points) -> Geometry:
    seen, places = data.patterns
    precisions, log_determinants = _inverted(covariances, seen)
    if not np.isfinite(log_determinants.sum()):
        raise NoFit("a class's covariance matrix is singular")
    residuals = data.columns - means[..., None]
    if len(seen) > 1:
        _pull(
            precisions, places, np.ascontiguousarray(residuals), pulls := np.zeros(residuals.shape)
        )
    else:
        pulls = precisions[:, 0] * residuals if seen.size == 1 else precisions[:, 0] @ residuals
    distances = np.einsum("kjn,kjn->kn", pulls, residuals)
    logs = distances if df[0] == math.inf else np.log(1 + distances / df[:, None])
    return Geometry(precisions, log_determinants, pulls, distances, df, logs)


def _tails(found: Geometry, data: Points) -> tuple[Floats, Floats, Floats]:
    """Classes x rows of u, and of the log density's first and second derivatives in log df."""
    (seen, places), df = data.patterns, found.df[:, None]
    halves = (df + seen.sum(axis=1)) / 2
    first, second = df_terms(df, halves)
    if len(seen) > 1:
        halves, first, second = (each.take(places, axis=1) for each in (halves, first, second))
    inverses = 1 / (df + found.distances)
    u = 2 * halves * inverses
    slopes = df / 2 * (first - found.logs - u)
    return u, slopes, slopes + df**2 / 2 * (second + (u - 2) * inverses)


def df_terms(df: Floats, halves: Floats) -> tuple[Floats, Floats]:
    """The parts of those derivatives that no value changes, for ``halves`` = (df + d) / 2."""
    first = special.psi(halves) - special.psi(df / 2) + 1
    return first, (special.zeta(2, halves) - special.zeta(2, df / 2)) / 2 + 1 / df


def next_df(df: Floats, slope: Floats, bend: Floats) -> Floats:
    """Newton's step in log df, kept short and uphill."""
    step = np.minimum(np.maximum(slope / (np.abs(bend) + 1e-300), -0.7), 0.7)
    return np.minimum(np.maximum(df * np.exp(step), LEAST_DF), MOST_DF)


@kernel()
def _inverted(covariances: Floats, seen: Bools) -> tuple[Floats, Floats]:
    """For each class and pattern, P and the log determinant, by Gauss-Jordan elimination."""
    n_classes, d = len(covariances), seen.shape[1]
    precisions, logs = np.zeros((n_classes, len(seen), d, d)), np.zeros((n_classes, len(seen)))
    for k in range(n_classes):
        for p in range(len(seen)):
            a = precisions[k, p]
            for i in range(d):
                for j in range(d):
                    a[i, j] = covariances[k, i, j] if seen[p, i] and seen[p, j] else 0.0
            for m in range(d):
                if seen[p, m]:
                    pivot, a[m, m] = a[m, m], 1.0
                    logs[k, p] += np.log(pivot)
                    for j in range(d):
                        a[m, j] /= pivot
                    for i in range(d):
                        if i != m:
                            factor, a[i, m] = a[i, m], 0.0
                            for j in range(d):
                                a[i, j] -= factor * a[m, j]
    return precisions, logs


def _has_collapsed(covariances: Floats) -> bool:
    """Whether some column has next to no variance left in a class, given the others."""
    precisions = _inverted(covariances, np.ones((1, covariances.shape[1]), bool))[0]
    least = np.maximum(COLLAPSED, _ON_A_LINE * covariances.diagonal(axis1=1, axis2=2))
    return not (1 / precisions[:, 0].diagonal(axis1=1, axis2=2) > least).all()


@kernel(allocates=False)
def _pull(precisions: Floats, places: Ints, residuals: Floats, pulls: Floats) -> None:
    for k in range(len(pulls)):
        for row in range(len(places)):
            for i in range(pulls.shape[1]):
                total = 0.0
                for j in range(pulls.shape[1]):
                    total += precisions[k, places[row], i, j] * residuals[k, j, row]
                pulls[k, i, row] = total

"""`Product`, with one compiled pass for the softmax and all the exponential families."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.limits import require_memory
from mixreg.mixture.product import STRIP, Product, Table
from mixreg_families.blocks import Categorical, Linear

_NO_LOGS = np.empty((0, 0))
_STEEP = 1e4
"""With larger coefficients, as of a very narrow class, products of features lose their digits."""


class Packed(NamedTuple):
    """The features that vary, after a first that is 1, in `lanes.to_strips`' form."""

    strips: Floats
    flags: np.ndarray
    """The last features, which are 0 or 1, and so take a byte each."""
    weights: Floats
    merge: Floats
    """The blocks' features x those here. A feature whose coefficient is fixed has none."""
    fixed_totals: Floats
    """For each of the blocks' features its weighted sum if its coefficient is fixed, or else 0."""
    ends: Ints


@dataclass(frozen=True)
class Fused(Product):
    """Other blocks, and covariates, hand it their log densities and take back the posteriors."""

    @property
    def cost(self) -> int:
        n_others, n = len(self.blocks) - len(self._linear), len(self.rows)
        others = n_others * (200_000 + 10 * n * self.n_classes)
        return 30_000 * len(self.places) + n * len(self.layout.free) // 4 + others

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        params, packed, k = [point[at] for at in self.places], self._packed, self.n_classes
        every = self._coefficients(point)
        coefficients = every @ packed.merge
        sums, loglik = np.zeros((k, packed.merge.shape[1], lanes.PARTS)), 0.0
        stats: dict[int, Any] = {}
        if not self.n_terms:
            coefficients[:, :1] += self.membership.log_priors(params[-1], self.rows.design)
        if self._is_linear:
            loglik = _sweep(*packed[:3], coefficients, _NO_LOGS, sums)
        else:
            for part, strip in self.rows.strips:
                own = slice(part.start // lanes.WIDTH, (part.start + STRIP) // lanes.WIDTH)
                padded = np.zeros((k, packed.weights[own].size))
                logs = padded[:, : len(strip)]
                others = [
                    (j, block, strip.data[j])
                    for j, block in enumerate(self.blocks)
                    if not isinstance(block, Linear)
                ]
                for j, block, data in others:
                    block.add_log_density(params[j], data, logs)
                if self.n_terms:
                    logs += self.membership.log_priors(params[-1], strip.design)
                part_of = packed.strips[own], packed.flags[own], packed.weights[own]
                loglik += _sweep(*part_of, coefficients, padded, sums)
                z = np.ascontiguousarray(logs)
                new = {j: block.accumulate(params[j], data, z) for j, block, data in others}
                if self.n_terms:
                    new[len(self.blocks)] = self.membership.accumulate(params[-1], strip.design, z)
                stats = {j: stats[j] + each for j, each in new.items()} if stats else new
        totals = sums.sum(axis=2)
        stats.setdefault(len(self.blocks), totals[:, :1])
        totals = totals @ packed.merge.T
        for place, (j, _) in enumerate(self._linear):
            stats[j] = totals[:, packed.ends[place] : packed.ends[place + 1]]
        return loglik + float(every[0] @ packed.fixed_totals), [stats[j] for j in sorted(stats)]

    def information(self, point: Floats, outputs: Floats) -> Floats:
        """Here class a's scores are Aₐx, for the features x. So their variance is the sum over
        pairs of classes of (Aₐ − Aᵦ) Σ w·zₐ·zᵦ·x·xᵀ (Aₐ − Aᵦ)ᵀ, and no row's are needed."""
        k, packed, classes = self.n_classes, self._packed, np.arange(self.n_classes)[:, None]
        width, steepest = packed.merge.shape[1], np.abs(self._coefficients(point)).max(initial=0)
        if not self._is_linear or len(self.rows) < k * k * width or steepest > _STEEP:
            return super().information(point, outputs)
        total, slopes = np.zeros((len(point), len(point))), np.zeros((k, len(point), width))
        merges = np.split(packed.merge, packed.ends[1:-1])
        each = zip(self.blocks, self.places, self.e_step(point)[1], merges, strict=False)
        for block, at, sums, merge in each:
            total[at[:, :, None], at[:, None]] = block.curvature(
                point[at], np.eye(len(merge)), sums
            )
            slopes[classes, at] = block.scores(point[at], np.eye(len(merge))) @ merge
        shares, slopes[classes, self.places[-1], 0] = point[-k:], 1
        total[-k:, -k:] = self.weights.sum() * (np.diag(shares) - np.outer(shares, shares))
        pairs = [*combinations(range(k), 2)]
        products = np.zeros((len(pairs), width, width))
        for first in range(0, len(self.rows), STRIP):
            part, own = slice(first, first + STRIP), first // lanes.WIDTH
            roots = np.sqrt(outputs[:, part] * np.sqrt(self.weights[part]))
            x = np.vstack(
                [each[own:][: STRIP // lanes.WIDTH].swapaxes(0, 1) for each in packed[:2]]
            )
            x = x.reshape(width, -1)[:, : roots.shape[1]]
            for (a, b), product in zip(pairs, products, strict=True):
                weighted = x * (roots[a] * roots[b])
                product += weighted @ weighted.T
        for (a, b), product in zip(pairs, products, strict=True):
            total -= (slopes[a] - slopes[b]) @ product @ (slopes[a] - slopes[b]).T
        return np.asarray(self.ties @ total @ self.ties.T)

    def _coefficients(self, point: Floats) -> Floats:
        each = (block.coefficients(point[self.places[j]]) for j, block in self._linear)
        return np.concatenate([np.empty((self.n_classes, 0)), *each], axis=1)

    @property
    def _is_linear(self) -> bool:
        return len(self._linear) == len(self.blocks) and not self.n_terms

    @cached_property
    def _linear(self) -> list[tuple[int, Linear]]:
        return [(j, block) for j, block in enumerate(self.blocks) if isinstance(block, Linear)]

    @property
    def _packed(self) -> Packed:
        """It is kept with the rows, which every number of classes shares."""
        if (packed := vars(self.rows).get("packed")) is None:
            packed = vars(self.rows)["packed"] = _pack(self.rows, self._linear)
        return packed


def _pack(rows: Table, linear: list[tuple[int, Linear]]) -> Packed:
    tables = [rows.data[j] for j, _ in linear]
    ends = np.cumsum([0, *(table.shape[1] for table in tables)])
    is_one, fixed_totals = np.zeros(ends[-1], bool), np.zeros(ends[-1])
    is_fixed, implied = is_one.copy(), {}
    for (_, block), table, first, end in zip(linear, tables, ends, ends[1:], strict=False):
        is_one[first:end] = (table == 1).all(axis=0)
        is_fixed[end - block.n_fixed : end] = True
        fixed_totals[end - block.n_fixed : end] = (
            rows.weights @ table[:, table.shape[1] - block.n_fixed :]
        )
        if isinstance(block, Categorical):
            # Where every row answers, the commonest category is 1 less the others.
            for own in (np.flatnonzero(block.sets == j) for j in range(len(block.codings))):
                if (totals := np.array([*map(np.count_nonzero, table.T[own])])).sum() == len(rows):
                    implied[first + own[totals.argmax()]] = first + np.delete(own, totals.argmax())
    is_kept = ~is_one & ~is_fixed
    is_kept[[*implied]] = False
    features = [each for table in tables for each in table.T]
    is_flag = np.array([each.dtype == bool for each in features], bool)
    kept = np.append(np.flatnonzero(is_kept & ~is_flag), np.flatnonzero(is_kept & is_flag))
    merge = np.zeros((ends[-1], 1 + len(kept)))
    merge[is_one & ~is_fixed, 0] = merge[kept, 1 + np.arange(len(kept))] = 1
    for place, others in implied.items():
        merge[place] = np.eye(1, 1 + len(kept)) - merge[others].sum(axis=0)
    n_flags = int(is_flag[kept].sum())
    size = 8 * (2 + len(kept)) - 7 * n_flags
    require_memory(size * len(rows), "Laying out the table", "Fit a sample.")
    weights = lanes.to_strips(rows.weights[:, None])[:, 0]
    strips = np.ones((len(weights), 1 + len(kept) - n_flags, lanes.WIDTH))
    flags, padded = np.empty((len(weights), n_flags, lanes.WIDTH), np.uint8), np.zeros(weights.size)
    for feature, out in zip(kept, [*strips.swapaxes(0, 1)[1:], *flags.swapaxes(0, 1)], strict=True):
        padded[: len(rows)] = features[feature]
        out[:] = padded.reshape(weights.shape)
    return Packed(strips, flags, np.ascontiguousarray(weights), merge, fixed_totals, ends)


@kernel()
def _sweep(
    strips: Floats,
    flags: np.ndarray,
    weights: Floats,
    coefficients: Floats,
    logs: Floats,
    sums: Floats,
) -> float:
    """Returns the log-likelihood, and adds z·features to ``sums``. Unless ``logs`` is empty, it
    holds further log densities, classes x rows, and is overwritten by z."""
    n_classes, n_features = coefficients.shape
    joint, loglik = np.empty((n_classes, lanes.WIDTH)), np.zeros((1, lanes.PARTS))
    x, n_floats = np.empty((n_features, lanes.WIDTH)), strips.shape[1]
    unpacked = x[n_floats:].ravel()
    for s in range(len(strips)):
        for f in range(n_floats):
            lanes.store(lanes.load(strips, s, f), x, f)
        source = flags[s].ravel()
        for i in range(len(unpacked)):
            unpacked[i] = source[i]
        peak = lanes.full(-np.inf)
        for k in range(n_classes):
            own = lanes.load(logs, k, s * lanes.WIDTH) if len(logs) else lanes.full(0.0)
            for f in range(n_features):
                own = lanes.fma(lanes.load(x, f), coefficients[k, f], own)
            lanes.store(own, joint, k)
            peak = lanes.maximum(peak, own)
        total = lanes.full(0.0)
        for k in range(n_classes):
            own = lanes.exp(lanes.load(joint, k) - peak)
            lanes.store(own, joint, k)
            total += own
        weight = lanes.load(weights, s)
        lanes.add_products(weight, peak + lanes.log(total), loglik, 0)
        weight /= total
        for k in range(n_classes):
            z = lanes.load(joint, k) * weight
            if len(logs):
                lanes.store(z, logs, k, s * lanes.WIDTH)
            for f in range(n_features):
                lanes.add_products(z, lanes.load(x, f), sums, k, f)
    return float(loglik[0, 0] + loglik[0, 1] + loglik[0, 2] + loglik[0, 3])

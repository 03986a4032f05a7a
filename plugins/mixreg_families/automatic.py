"""Chooses the families and the joint blocks by BIC, together with the number of classes.

This is structural EM (Friedman 1997). With the posteriors held, the likelihood splits by columns,
so each chooses by itself. The plan that results is fitted, and kept if its BIC is lower.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.data import variables
from mixreg.data.sampling import sample_rows
from mixreg.mixture.em import NoFit
from mixreg.mixture.product import Block, Table
from mixreg.mixture.search import MOST_SEARCHED, PATIENCE
from mixreg.mixture.starts import maximise
from mixreg_families.blocks import Linear
from mixreg_families.fused import Fused
from mixreg_families.plan import Plan

STRONG = 6.0
"""The lead in BIC that displaces the plainest family, or independence (Kass and Raftery 1995)."""
MOST_JOINT = 30
_SEARCH_ROWS, _FINAL_ROWS = 2000, 50_000
_STARTS, _STEPS, _ROUNDS, _GAIN = 4, 24, 3, 0.1


class Fit(NamedTuple):
    bic: float
    plan: Plan
    point: Floats
    posteriors: Floats


class Trial:
    """Some rows of a table, on which plans are compared.

    Parameters
    ----------
    frame, weights
        The rows, and their weights as the likelihood counts them.
    options : dict
        For each column its families, with the plainest first.
    joint : dict
        The joint blocks that were given.
    build : callable
        Makes the blocks of a `Plan`.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        weights: Floats,
        options: dict[Any, list[str]],
        joint: dict[tuple[Any, ...], str],
        build: Callable[[Plan], list[Block]],
    ) -> None:
        self.frame, self.weights, self.options, self.build = frame, weights, options, build
        self.plainest = Plan({name: own[0] for name, own in options.items()}, joint)
        self.penalty = math.log(weights.sum())
        self._coded: dict[str, tuple[list[Block], Table, float]] = {}
        self.leads: dict[Any, dict[str, float]] = {}
        # A density's zeros stand for all values nearer to 0 than any other. It then compares with
        # the probability that a two-part family gives them, whatever the units.
        self._zeros = {}
        for name, own in options.items():
            if "normal" in own and "zero-inflated-gamma" in own:
                y = variables.measurements(frame[name])
                self._zeros[name] = weights @ (y == 0) * math.log(y[y > 0].min(initial=np.inf))

    def model(self, plan: Plan, n_classes: int) -> tuple[Fused, float]:
        """With the part of its BIC that no parameter changes."""
        if (key := repr(plan)) not in self._coded:
            blocks, n = self.build(plan), len(self.frame)
            data = tuple(block.prepare(self.frame, False) for block in blocks)
            rows = Table(self.weights, np.empty((n, 0)), data, np.ones((n, 1), bool))
            own = [self._zeros.get(c, 0) for c, f in plan.families.items() if f in ("normal", "t")]
            self._coded[key] = blocks, rows, -2 * sum(own)
        blocks, rows, constant = self._coded[key]
        model = Fused(rows, n_classes, blocks)
        return model, constant + model.n_parameters * self.penalty

    def fitted(self, plan: Plan, n_classes: int, start: Floats | np.random.Generator) -> Fit | None:
        """From posteriors or from random starts, and near enough to a maximum to compare."""
        model, constant = self.model(plan, n_classes)
        try:
            if isinstance(start, np.ndarray):
                starts = model.start_from(start)[None]
            else:
                starts = model.random_starts(start, _STARTS if n_classes > 1 else 1)
            best = maximise(model, starts, _STEPS, _GAIN)
            if not best.converged:  # It may lead only because a class is collapsing.
                best = maximise(model, best.point[None], _STEPS // 4, _GAIN)
        except NoFit:
            return None
        return Fit(constant - 2 * best.loglik, plan, best.point, model.evaluate(best.point)[2])

    def improved(self, fit: Fit) -> Fit:
        """Until the posteriors propose no better plan. The plan of ``fit`` was only a start, so
        the first proposal always replaces it."""
        for step in range(_ROUNDS):
            if (plan := self.proposed(fit.posteriors)) == fit.plan:
                break
            other = self.fitted(plan, len(fit.posteriors), fit.posteriors)
            if other is None or (step and self.rank(other) >= self.rank(fit)):
                break
            fit = other
        return fit

    def rank(self, fit: Fit) -> float:
        return fit.bic + self._handicap(fit.plan)

    def proposed(self, z: Floats) -> Plan:
        """The best plan for classes x rows of posteriors."""
        families, costs = dict(self.plainest.families), {}
        for name, own in self.options.items():
            if len(own) > 1:
                bics = self.leads[name] = {f: self._held(Plan({name: f}, {}), z) for f in own}
                ranks = {family: bics[family] + STRONG * (family != own[0]) for family in own}
                families[name] = min(own, key=ranks.__getitem__)
                costs[name] = ranks[families[name]]
        best, most = Plan(families, self.plainest.joint), 0.0
        names = tuple(name for name in costs if "normal" in self.options[name])
        linked = self._linked(names, z) if len(names) > 1 else []
        # Outliers can strike columns together that are not correlated.
        together = tuple(name for name in names if self._is_heavy(name))
        for groups, correlated in ((linked, True), ([together], False)):
            plan, gain = Plan(dict(families), dict(self.plainest.joint)), 0.0
            for group in (each for each in groups if 1 < len(each) <= MOST_JOINT):
                plans = self._joints(group, len(z), correlated)
                joints = [(self._held(each, z) + self._handicap(each), each) for each in plans]
                cost, joint = min(joints, key=lambda each: each[0], default=(math.inf, plan))
                if (saved := sum(costs[name] for name in group) - cost) > 0:
                    plan.families.update(joint.families)
                    plan.joint.update(joint.joint)
                    gain += saved
            best, most = (plan, gain) if gain > most else (best, most)
        return best

    def _handicap(self, plan: Plan) -> float:
        """A joint block is one departure, and another if it is not Gaussian as it stands."""
        new = [columns for columns in plan.joint if columns not in self.plainest.joint]
        changed = {c for c, family in plan.families.items() if family != self.options[c][0]}
        alone = changed.difference(*new)
        return STRONG * (len(alone) + sum(1 + bool(changed.intersection(each)) for each in new))

    def _held(self, plan: Plan, z: Floats) -> float:
        """The BIC of a plan of one block, with the posteriors held."""
        stop_if_cancelled()
        model, constant = self.model(plan, len(z))
        [block], [data], z = model.blocks, model.rows.data, z * self.weights
        params, level = np.zeros((len(z), len(block.names))), -math.inf
        with suppress(NoFit), np.errstate(all="ignore"):
            for _ in range(20 * _STEPS):  # Enough for a t to collapse onto a repeated value.
                params = block.m_step(stats := block.accumulate(params, data, z), params)
                if isinstance(block, Linear):
                    level = float(np.vdot(block.coefficients(params), stats))
                    break
                block.add_log_density(params, data, logs := np.zeros(z.shape))
                before, level = level, float(np.vdot(logs, z))
                if not level - before > 10 * _GAIN:
                    break
            if math.isfinite(level):
                return constant - (len(z) - 1) * self.penalty - 2 * level
        return math.inf

    def _is_skewed(self, name: Any) -> bool:
        return self.leads[name].get("lognormal", math.inf) < self.leads[name]["normal"]

    def _is_heavy(self, name: Any) -> bool:
        return self.leads[name].get("t", math.inf) < self.leads[name]["normal"]

    def _joints(self, group: tuple[Any, ...], n_classes: int, linked: bool) -> Iterator[Plan]:
        models = ["VVV", "EEE"] if n_classes > 1 else ["VVV"]
        each = {name: "lognormal" if self._is_skewed(name) else "normal" for name in group}
        logs = {c: "lognormal" if "lognormal" in self.options[c] else "normal" for c in group}
        kinds = {repr(own): own for own in (dict.fromkeys(group, "normal"), each, logs)}
        if linked:
            yield from (Plan(own, {group: model}) for own, model in product(kinds.values(), models))
        if any(map(self._is_heavy, group)):
            for model in [*models, "VVI"] if linked else ["VVI"]:
                yield Plan(dict.fromkeys(group, "t"), {group: model})

    def _linked(self, names: tuple[Any, ...], z: Floats) -> list[tuple[Any, ...]]:
        """The sets of measurements that correlations within classes link."""
        y = np.column_stack([variables.measurements(self.frame[name]) for name in names])
        skewed = [*map(self._is_skewed, names)]
        y[:, skewed] = np.log(y[:, skewed])
        seen, y, z = ~np.isnan(y), np.nan_to_num(y), z * self.weights
        with np.errstate(all="ignore"):
            residuals = ((y - w @ y / (w @ seen)) * seen for w in z)
            scatters = np.array([own.T * w @ own for own, w in zip(residuals, z, strict=True)])
            sizes = z.sum(axis=1)
            apart = sum(map(_correlation_gains, scatters, sizes)) - len(z) * self.penalty
            pooled = _correlation_gains(scatters.sum(axis=0), sizes.sum()) - self.penalty
        count, labels = connected_components(np.fmax(apart, pooled) > STRONG)
        return [tuple(names[j] for j in np.flatnonzero(labels == g)) for g in range(count)]


def _correlation_gains(scatter: Floats, size: float) -> Floats:
    """For each pair of columns, twice the log-likelihood that their correlation adds."""
    squares = scatter**2 / np.outer(scatter.diagonal(), scatter.diagonal())
    return np.asarray(-size * np.log1p(-squares.clip(max=1)))


def choose(
    trial_on: Callable[[Ints], Trial],
    n_rows: int,
    counts: list[int] | None,
    seed: int,
    start: Floats | None = None,
) -> tuple[Plan, dict[Any, dict[str, float]]]:
    """The plan, and for each column that had a choice the BIC of each family by itself.

    The search is on a sample, from the memberships ``start`` if there are any. More rows then
    review its result.
    """
    places = sample_rows(n_rows, _SEARCH_ROWS)
    trial, generator = trial_on(places), np.random.default_rng([seed, 0])
    best, plans = None, [trial.plainest]
    for k in sorted({1, *counts}) if counts else range(1, MOST_SEARCHED + 1):
        if not counts and k > (len(best.posteriors) if best else 0) + PATIENCE:
            break
        origin = start[:, places] if start is not None and k > 1 else generator
        fits = [fit for plan in plans if (fit := trial.fitted(plan, k, origin))]
        if not fits:
            continue
        fit = trial.improved(min(fits, key=trial.rank))
        plans = [trial.plainest] if fit.plan == trial.plainest else [trial.plainest, fit.plan]
        is_offered = not counts or k in counts
        if is_offered and (best is None or trial.rank(fit) < trial.rank(best)):
            best = fit
    if best is None:
        return plans[-1], {}
    if n_rows > len(places):
        trial, k = trial_on(sample_rows(n_rows, _FINAL_ROWS)), len(best.posteriors)
        z = np.nan_to_num(trial.model(best.plan, k)[0].evaluate(best.point)[2], nan=1 / k)
        if (reviewed := trial.fitted(best.plan, k, z)) is None:
            return best.plan, {}
        return trial.improved(reviewed).plan, trial.leads
    trial.proposed(best.posteriors)
    return best.plan, trial.leads

"""The contract of a family. All goes through its `Block`, as in the engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import integrate, special

from mixreg import Family, InputError, PluginError, registry
from mixreg.arrays import Bools, Floats
from mixreg.kit.estimator_checks import fit_checks
from mixreg.kit.findings import Check, require
from mixreg.kit.trials import N_ROWS, grouped_rows
from mixreg.mixture.em import NoFit
from mixreg.mixture.families import PlainBlock, blocks_of, coding_of

_TOTAL_SLACK = 1e-6
_SLACK = 1e-7  # Relative. An estimate that iterates stops a little short.
_MOST_COUNT = 10**6
_M_STEPS = 20  # A block may take one Newton step at a time.


@dataclass(frozen=True)
class Range:
    """The values that a family may be meant for."""

    name: str
    trial_values: Callable[[Floats], Any]
    """From numbers between about −5 and 5."""
    least: float = -np.inf
    most: float = np.inf
    whole: bool = False
    mass_at_zero: bool = False


RANGES = (
    Range("all numbers", lambda x: x),
    Range("0 and positive numbers", lambda x: np.exp(x / 2) * (x > -2), 0, mass_at_zero=True),
    Range("positive numbers", lambda x: np.exp(x / 2), 0),
    Range("numbers from 0 to 1", lambda x: special.expit(x / 2), 0, 1),
    Range("counts from 0", lambda x: np.floor(np.exp(x / 3 + 0.5)), 0, whole=True),
    Range("counts from 1", lambda x: np.ceil(np.exp(x / 3 + 0.5)), 1, whole=True),
    Range("0 and 1", lambda x: (x > 0) * 1.0, 0, 1, whole=True),
)


class Fitted:
    """One class of a family, on trial values from one range."""

    def __init__(self, family: Family, span: Range) -> None:
        self.family, self.span = family, span
        rows = grouped_rows()[0].iloc[:, :4]
        values = span.trial_values(rows.to_numpy() - 12)
        # A family may take only part of its range, such as scores of 20 to 80.
        kept = max((values * unit for unit in (1, 10, 100)), key=lambda y: self.accepted(y).sum())
        kept = kept[self.accepted(kept)]
        if len(kept) < N_ROWS // 2 or not np.ptp(kept):
            raise InputError("The family accepts too few of these values.")
        self.table = pd.DataFrame(np.resize(kept, rows.shape), rows.index, rows.columns)
        self.y = np.resize(kept, 4 * N_ROWS)[1::3]
        self.coding = coding_of(family, pd.Series(self.y, name="y"), np.ones(len(self.y), bool))
        [self.block] = blocks_of({"y": family.name}, {"y": self.coding})
        # Even weights, and weights that follow the values, as a class's do.
        ranks = self.y.argsort().argsort() / len(self.y)
        self.weightings = [np.ones(len(self.y)), 0.05 + ranks**2, 1.05 - ranks]
        totals = (self._total(self.estimate(self.y, w)) for w in self.weightings)
        self.total = next((each for each in totals if not abs(each - 1) <= _TOTAL_SLACK), 1.0)

    def accepted(self, y: Floats) -> Bools:
        with np.errstate(all="ignore"):
            found = True if self.family.accepts is None else self.family.accepts(y.ravel())
        return np.broadcast_to(np.asarray(found, bool), y.size).reshape(y.shape)

    def prepared(self, y: Floats) -> Any:
        return self.block.prepare(pd.DataFrame({"y": y}), strict=True)

    def estimate(self, y: Floats, w: Floats) -> Floats:
        params, data = np.zeros((1, len(self.block.names))), self.prepared(y)
        for _ in range(1 if self.family.block is None else _M_STEPS):
            params = self.block.m_step(self.block.accumulate(params, data, w[None]), params)
        return params

    def log_density(self, params: Floats, y: Floats) -> Floats:
        """−∞ for a value that the family cannot give."""
        logs, accepted = np.full(len(y), -np.inf), self.accepted(y)
        if accepted.any():
            found = np.zeros((1, accepted.sum()))
            self.block.add_log_density(params, self.prepared(y[accepted]), found)
            logs[accepted] = np.where(np.isnan(found[0]), -np.inf, found[0])
        return logs

    def _total(self, params: Floats) -> float:
        """The sum or the integral of the density. If the family says what it accepts, over that."""
        span = self.span
        least, most = (-np.inf, np.inf) if self.family.accepts else (span.least, span.most)

        def mass(y: Floats | float) -> float:
            with np.errstate(over="ignore"):
                return float(np.exp(self.log_density(params, np.atleast_1d(y))).sum())

        if span.whole:
            return mass(np.arange(max(least, -_MOST_COUNT), min(most, _MOST_COUNT) + 1.0))
        # The density may peak among the values, and have an edge at their ends, at 0 or at 1.
        marks = np.unique([least, most, 0, 1, *np.quantile(self.y, [0, 0.5, 1])]).clip(least, most)
        pieces = (integrate.quad(mass, *ends, limit=100, full_output=1) for ends in pairwise(marks))
        return float(sum(piece[0] for piece in pieces) + (mass(0.0) if span.mass_at_zero else 0))


def family_checks(family: Family) -> tuple[list[Check], Callable[[], pd.DataFrame]]:
    """The checks, and a function that gives a table in the family's range."""
    fitted = cache(partial(_in_its_range, family))
    checks = {
        "the density sums or integrates to 1": is_a_density,
        "the estimate maximises the likelihood": maximises,
    }
    if family.scores:
        checks["the scores are the density's slopes"] = has_true_scores
    if family.sample or family.block:
        checks["samples follow the density"] = samples_its_density

    def on_fitted(check: Callable[[Fitted], None]) -> None:
        check(fitted())

    def table() -> pd.DataFrame:
        return fitted().table

    settings = {"families": family.name, "n_components": 2}
    own: list[Check] = [(name, partial(on_fitted, check)) for name, check in checks.items()]
    return own + fit_checks(registry.methods["Mixture"], settings, table), table


def is_a_density(fitted: Fitted) -> None:
    require(
        fitted.total == 1,
        f"It comes nearest over {fitted.span.name}, where the total is {fitted.total:.7g}. Keep "
        "every constant in log_density, as BIC compares families. For another range, give accepts.",
    )


def maximises(fitted: Fitted) -> None:
    """The estimates from other weights or rows are in the family too, and must not fit better."""
    for w in fitted.weightings:
        found = fitted.estimate(fitted.y, w)
        rivals = np.array(list(_rivals(fitted, w)))
        best, *others = (w @ fitted.log_density(each, fitted.y) for each in [found, *rivals])
        require(np.isfinite(best), "The estimate gives some of its own values no density.")
        require(
            (gain := max(others) - best) <= _SLACK * w.sum(),
            f"Other parameters have a log-likelihood {gain:.3g} higher, so EM can lower it. Use "
            "the weights, divide by their sum and not by one less, and do not match moments.",
        )
    for (_, name), spread in zip(fitted.block.names, np.ptp(rivals[:, 0], axis=0), strict=True):
        require(spread, f"{name} never changes, yet BIC counts it. Make it a constant.")


def has_true_scores(fitted: Fitted) -> None:
    params = fitted.estimate(fitted.y, fitted.weightings[1])
    numerical = PlainBlock(replace(fitted.family, scores=None), "y", fitted.coding)
    given, slopes = (block.scores(params, fitted.y)[0] for block in (fitted.block, numerical))
    for (_, name), own, true in zip(fitted.block.names, given, slopes, strict=True):
        wrong = np.abs(own - true).max() > 1e-4 * np.abs(true).max()
        require(not wrong, f"The score of {name} is not the slope of log_density.")


def samples_its_density(fitted: Fitted) -> None:
    """Twice the gain from refitting a sample is χ², with a degree of freedom for each parameter."""
    params, n = fitted.estimate(fitted.y, fitted.weightings[1]), 20_000
    drawn = fitted.block.sample(params, np.zeros(n, np.int64), np.random.default_rng(0))
    y = np.asarray(drawn["y"], np.float64)
    refitted = fitted.estimate(y, np.ones(n))
    gain = (fitted.log_density(refitted, y) - fitted.log_density(params, y)).sum()
    require(
        2 * gain < special.chdtri(params.size, 1e-6),
        f"Values drawn with {params[0].round(4)} give the estimate {refitted[0].round(4)}.",
    )


def _in_its_range(family: Family) -> Fitted:
    """On the first range over which the density adds up to 1, or else on the nearest."""
    tried, refusals = [], []
    for span in RANGES:
        try:
            tried.append(Fitted(family, span))
        except (InputError, PluginError, NoFit) as error:
            refusals.append(f"On {span.name}: {error}")
        if tried and tried[-1].total == 1:
            break
    require(tried, "\n".join(refusals))
    return min(tried, key=lambda each: abs(each.total - 1))


def _rivals(fitted: Fitted, w: Floats) -> Iterator[Floats]:
    random = np.random.default_rng(0)
    for step in np.geomspace(0.003, 1, 40):
        change = np.exp(step * random.normal(size=len(w)))
        rows = random.random(len(w)) > step / 2
        yield fitted.estimate(fitted.y, w * change)
        yield fitted.estimate(fitted.y, w / change)
        yield fitted.estimate(fitted.y[rows], w[rows])

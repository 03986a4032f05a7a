"""Fits a model with each number of classes, tabulates the criteria, and lets BIC choose."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference.criteria import criteria_row
from mixreg.mixture.analyses.resampling import Effort, Fit, likelihood_ratio_test
from mixreg.mixture.em import NoFit
from mixreg.mixture.model import Model
from mixreg.mixture.search import CLEAR_GAIN, MOST_SEARCHED, Cell, Search
from mixreg.mixture.starts import Maximum, maximise


def from_random_starts(model: Model[Any], settings: "Settings") -> Maximum:
    """A number of classes has its own draws, whichever others are tried."""
    generator = np.random.default_rng([settings.seed, model.n_classes])
    starts = model.random_starts(generator, settings.n_starts(model))
    best = maximise(model, starts, settings.max_iter, settings.tol, settings.n_jobs)
    return replace(best, point=model.in_order(best.point))


def from_splits(model: Model[Any], splits: Floats, settings: "Settings") -> Maximum:
    """Climb from points that have two equal classes. Those are stationary, so each is first moved
    a little towards a random start. If that ends lower, such a point is the best that is known."""
    generator, count = np.random.default_rng([settings.seed, model.n_classes, 1]), 3 * len(splits)
    level = model.evaluate(splits[0])[0]
    with suppress(NoFit):
        starts = 0.9 * np.resize(splits, (count, splits.shape[1]))
        starts += 0.1 * model.random_starts(generator, count)
        best = maximise(model, starts, settings.max_iter, settings.tol, settings.n_jobs)
        if best.loglik >= level:
            return replace(best, point=model.in_order(best.point))
    return Maximum(model.in_order(splits[0]), level, 0, True, np.array([level]))


@dataclass(frozen=True)
class Settings(Effort):
    """An estimator's checked settings. ``counts`` is None for an open search."""

    counts: list[int] | None
    n_init: int
    tol: float
    climb: Callable[[Any, "Settings"], Maximum] = from_random_starts
    never_falls: bool = True
    """Whether a fit below that with fewer classes starts again from that one."""
    needs_members: bool = True
    """Whether a fit loses if one of its classes is the most probable class of no row."""

    @cached_property
    def seed(self) -> int:
        """Drawn on first use, so that R's own starts find the stream as R does."""
        return int(self.stream.generator().integers(2**63))

    def n_starts(self, model: Model[Any]) -> int:
        return self.n_init if model.n_classes > 1 else 1


@dataclass(frozen=True)
class Candidate:
    """One number of classes at its maximum, with `Model.evaluate`'s outputs."""

    model: Any
    maximum: Maximum
    outputs: Floats

    def refittable(self) -> Fit:
        model, point = self.model.whitened(self.maximum.point)
        return Fit(model, point, self.maximum.loglik, model.random_starts)


class Choice(Search[Candidate]):
    """A search among the models that ``build`` makes for each number of classes."""

    def __init__(self, build: Callable[[int], Model[Any]], settings: Settings) -> None:
        super().__init__()
        self.build, self.settings = build, settings
        self.notes: list[str] = []
        self._fitted: dict[int, Cell[Candidate]] = {}

    def run(self) -> tuple[Candidate, dict[str, float]]:
        """The identified model with the lowest BIC, or the only one asked for; and its criteria."""
        if (counts := self.settings.counts) is None:
            self.rise(self._identified_counts(), lambda count: [self._cell(count, True)])
            self._descend()
        else:
            identified = {count: self.build(count).is_identified() for count in counts}
            if len(counts) > 1 and not any(identified.values()):
                raise InputError(
                    f"The data cannot identify {counts[0]} or more classes. Fit fewer, or add "
                    "columns."
                )
            self.keep([self._cell(*each) for each in identified.items()])
        failures = [f"with {k} classes: {why}" for (k, _), why in self.failures.items()]
        if (best := self.winner) is None or best.fit is None:
            raise InputError(
                f"Every start failed {failures[0]}. Fit fewer classes, or check the weights and "
                "that the model suits the columns."
            )
        self.notes += [f"Every start failed {failure}." for failure in failures]
        self.notes += [
            f"With {count} classes, one is the most probable class of no row, so it is no cluster."
            for count, cell in self.winners.items()
            if cell.rank[:2] == (False, True) and cell.criteria["BIC"] <= best.criteria["BIC"]
        ]
        if counts and len(counts) > 1 and best.n_classes == counts[-1]:
            self.notes.append("The most classes that were tried were chosen; more may fit better.")
        if not best.criteria["identified"]:
            self.notes.append(
                f"The data cannot identify {best.n_classes} classes: other estimates fit equally "
                "well, so these and their standard errors should not be interpreted."
            )
        if self.settings.n_replicates:
            self._add_tests()
        return best.fit, best.criteria

    def fits(self, counts: range) -> Iterator[Fit]:
        """For a bootstrap test: those of ``counts`` that are identified and have a fit."""
        for count in counts:
            if self.build(count).is_identified():
                cell = self._fitted.get(count) or self._cell(count, True)
                if cell.fit is not None:
                    yield cell.fit.refittable()

    def _identified_counts(self) -> Iterator[int]:
        for count in range(1, MOST_SEARCHED + 1):
            if not self.build(count).is_identified():
                self.notes.append(f"The data cannot identify {count} classes, so the search ended.")
                return
            yield count
        self.notes.append(f"The search ended at {MOST_SEARCHED} classes; ask for more to go on.")

    def _cell(self, count: int, identified: bool) -> Cell[Candidate]:
        tried = {0, *self._fitted, *(k for k, _ in self.cells)}
        if self.settings.never_falls and self.settings.n_replicates and count - 1 not in tried:
            self._fit(self.build(count - 1), True)  # The test will need it.
        return self._fit(self.build(count), identified)

    def _no_lower(self, model: Model[Any], best: Maximum) -> Maximum:
        """A model holds those with fewer classes, so a lower maximum than theirs is a local one."""
        fewer = max((k for k in self._fitted if k < model.n_classes), default=0)
        below = self._fitted[fewer].fit if fewer and self.settings.never_falls else None
        if below is None or best.loglik >= below.maximum.loglik:
            return best
        splits = [below.maximum.point] * fewer
        for count in range(fewer, model.n_classes):
            splits = [self.build(count).grown(point, k) for k, point in enumerate(splits)]  # type: ignore[misc]
            if splits[0] is None:
                return best
        found = from_splits(model, np.array(splits), self.settings)
        return replace(found, logliks=np.append(found.logliks, best.logliks))

    def _from_winner(self, model: Model[Any], best: Maximum) -> Maximum:
        """Random starts seldom put a class on each of many groups, or on a small one. So in an
        open search, the counts next to the winner start from it too."""
        cell, settings = self.winner, self.settings
        if settings.counts or not (cell and cell.fit) or abs(cell.n_classes - model.n_classes) > 1:
            return best
        _, logliks, outputs = cell.fit.model.evaluate(cell.fit.maximum.point)
        with suppress(NoFit):
            if starts := model.starts_near(outputs, logliks):
                rough = max(settings.tol, model.comparing_tol)
                found = maximise(model, np.array(starts), settings.max_iter, rough, settings.n_jobs)
                if found.loglik > best.loglik + CLEAR_GAIN / 2:
                    reached = np.append(found.logliks, best.logliks)
                    found = maximise(model, found.point[None], settings.max_iter, settings.tol)
                    return replace(found, point=model.in_order(found.point), logliks=reached)
        return best

    def _descend(self) -> None:
        """Take classes from the winner while that wins: the rise may have left some spare."""
        while (
            (cell := self.winner) and (below := self._fitted.get(cell.n_classes - 1)) and below.fit
        ):
            best = self._from_winner(below.fit.model, below.fit.maximum)
            if best is below.fit.maximum:
                return
            self.keep([self._judged(below.fit.model, best, True)])
            if self.winner is cell:
                return

    def _fit(self, model: Model[Any], identified: bool) -> Cell[Candidate]:
        try:
            best = self._from_winner(model, self.settings.climb(model, self.settings))
            return self._judged(model, self._no_lower(model, best), identified)
        except NoFit as failure:
            return Cell(model.n_classes, failure=str(failure))

    def _judged(self, model: Model[Any], best: Maximum, identified: bool) -> Cell[Candidate]:
        count = model.n_classes
        loglik, logliks, outputs = model.evaluate(best.point)
        if best.earlier_point is not None:
            outputs = model.evaluate(best.earlier_point)[2]
        each = [
            criteria_row(loglik, model.n_parameters, occasion.T, model.weights)
            for occasion in model.posteriors(outputs)
        ]
        criteria = each[0] | {
            "entropy": float(np.mean([row["entropy"] for row in each])),
            "smallest": min(row["smallest"] for row in each),
            **model.fit_statistics(best.point, logliks, outputs),
            "recurred": best.n_recurred,
            "identified": identified,
        }
        if not best.converged:
            self.notes.append(
                f"With {count} classes the fit had not converged after {best.n_iter:,} steps. "
                "Raise max_iter."
            )
        fit = Candidate(model, replace(best, loglik=loglik), outputs)
        owners = np.unique([occasion.argmax(axis=0) for occasion in model.posteriors(outputs)])
        unowned = self.settings.needs_members and len(owners) < count
        rank = (not identified, unowned, criteria["BIC"])
        self._fitted[count] = Cell(count, "", fit, rank, criteria)
        return self._fitted[count]

    def _add_tests(self) -> None:
        for count, cell in self.winners.items():
            cell.criteria["LR"] = cell.criteria["bootstrap_p"] = np.nan
            if count > 1 and len(fits := [*self.fits(range(count - 1, count + 1))]) == 2:
                test = likelihood_ratio_test(fits[0], fits[1], self.settings)
                cell.criteria["LR"], cell.criteria["bootstrap_p"] = test.statistic, test.p_value

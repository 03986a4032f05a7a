"""`Model`: all that the engine sees of a mixture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.em import Anderson, Iterate, NoFit, em
from mixreg.mixture.errors import information
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.layout import Layout
from mixreg.mixture.starts import GAIN, STEPS, Runs, maximise

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Rows(ABC):
    """Independent units, coded for a model, with their weights and their units x terms of
    covariates. Without covariates there are no terms."""

    weights: Floats
    design: Floats

    def __len__(self) -> int:
        return len(self.weights)

    @abstractmethod
    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        """Some rows, with their own weights or the given ones."""

    @property
    def empty(self) -> Bools:
        """The units that hold no value, and so are in no class."""
        return np.zeros(len(self), bool)

    def with_design(self, design: Floats) -> Self:
        """The same rows with other covariates."""
        return replace(self, design=design)

    def distinct(self) -> tuple[Self, Ints]:
        """Equal rows merged, if that pays, and the place of each row among those."""
        return self, np.arange(len(self))


Coded = TypeVar("Coded", bound=Rows)


@dataclass(frozen=True)
class Model(ABC, Generic[Coded]):
    """A mixture with a given number of classes, and the rows that it is fitted to.

    Its parameters are one flat vector, a *point*. The abstract methods are all that a model must
    have. The others work from those, and a fast model replaces the ones that it can do faster.
    """

    rows: Coded
    n_classes: int

    observed_information: ClassVar[bool] = True
    """If False, errors without sampling weights come from the outer product of the scores."""
    uncertainty_type: ClassVar[type[Uncertainty]] = Uncertainty
    """What `uncertainty` returns."""
    batch: ClassVar[int] = 1
    """How many tables `refit` should get at once."""

    @property
    @abstractmethod
    def layout(self) -> Layout:
        """What the entries of a point are."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the nanoseconds that one step takes."""

    @abstractmethod
    def e_step(self, point: Floats) -> tuple[float, Any]:
        """The log-likelihood, and the expected sufficient statistics."""

    @abstractmethod
    def m_step(self, stats: Any, previous: Floats) -> Floats:
        """The next point. Raises `NoFit` if a class has collapsed."""

    @abstractmethod
    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each row's own, and outputs x rows that begin with the posteriors."""

    @abstractmethod
    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        """``count`` points to start from."""

    @abstractmethod
    def scores(self, point: Floats, rows: Coded, outputs: Floats) -> Floats:
        """Free parameters x rows: the slopes of each row's log-likelihood."""

    @abstractmethod
    def draw(self, point: Floats, rows: Coded, generator: np.random.Generator) -> Coded:
        """Simulated rows with the gaps, covariates and weights of ``rows``."""

    @abstractmethod
    def in_order(self, point: Floats) -> Floats:
        """The same fit with its largest class first."""

    def on(self, rows: Coded) -> Self:
        """The same model for other rows."""
        return replace(self, rows=rows)

    @property
    def weights(self) -> Floats:
        return self.rows.weights

    @property
    def n_parameters(self) -> int:
        return self.layout.n_free

    def posteriors(self, outputs: Floats) -> Floats:
        """Occasions x classes x rows, from what `evaluate` returned."""
        return outputs[None, : self.n_classes]

    def memberships(self, outputs: Floats) -> Floats:
        """Classes x rows: the `posteriors` that a three-step analysis is of."""
        return outputs[: self.n_classes]

    def is_identified(self) -> bool:
        """Whether the rows can determine the parameters."""
        return self.n_classes == 1 or self.n_parameters <= self.weights.sum()

    def fit_statistics(self, point: Floats, logliks: Floats, outputs: Floats) -> dict[str, float]:
        """Further columns for the table of criteria, from what `evaluate` returned."""
        return {}

    def reported(self, point: Floats) -> Floats:
        """The estimates that people see."""
        return point

    def whitened(self, point: Floats) -> tuple[Self, Floats]:
        """The same fit, with its design in the form that climbing needs."""
        return self, point

    def grown(self, point: Floats, k: int) -> Floats | None:
        """The same distribution as a point with one more class: class k, cut into equal halves.
        None if the model cannot say."""
        return None

    def starts_near(self, z: Floats, logliks: Floats) -> list[Floats]:
        """Starts from the posteriors and the rows' log-likelihoods under a fit with one class
        more or fewer, if the model can make any."""
        return []

    # Maximising

    @property
    def comparing_tol(self) -> float:
        """The gain at which a run is near enough to its maximum to be compared with others."""
        return max(1e-6, 1e-8 * len(self.rows))

    @property
    def gains_from_threads(self) -> bool:
        """Whether a step spends most of its time without the GIL."""
        return len(self.rows) > 5000

    def new_runs(self, starts: Floats) -> Runs:
        return Runs.begin(starts, np.array([Anderson(self.layout) for _ in starts]))

    def advance(self, runs: Runs, most_steps: int, tol: float) -> None:
        """Go on with each run until it has taken ``most_steps`` or gains no more than ``tol``."""

        def gain(before: Iterate, now: Iterate) -> float:
            return now.loglik - before.loglik - _ROUNDING * abs(now.loglik)

        for run, (point, state) in enumerate(zip(runs.points, runs.states, strict=True)):
            if not (state[GAIN] > tol and (left := int(most_steps - state[STEPS])) > 0):
                continue
            step = runs.memory[run]
            try:
                with np.errstate(all="ignore"):
                    before, now, _ = em(self, point, left, lambda *two: gain(*two) <= tol, step)
            except NoFit as failure:
                state[:], runs.failures[run] = (-np.inf, 0, most_steps), str(failure)
            else:
                point[:] = now.point
                state[:] = now.loglik, gain(before, now), state[STEPS] + now.n_iter

    # Resampling: see `mixreg.mixture.analyses.resampling.Refittable`.

    def simulate(self, point: Floats, generator: np.random.Generator, count: int) -> list[Coded]:
        n, tables = max(1, round(self.weights.sum())), []
        require_memory(
            n * (8 * len(point) // self.n_classes + 100),
            f"Simulating {n:,} rows, as the weights count them,",
            "Leave out the bootstrap test.",
        )
        for _ in range(count):
            copies = self.weights.astype(np.int64)
            if (copies != self.weights).any():
                copies = generator.multinomial(n, self.weights / self.weights.sum())
            rows = self.rows.take(np.repeat(np.arange(len(copies)), copies), np.ones(n))
            tables.append(self.draw(point, rows, generator).distinct()[0])
        return tables

    def reweighted(self, weights: Floats) -> list[Coded]:
        return [self.rows.take(np.flatnonzero(each), each[each > 0]) for each in weights]

    def refit(
        self, starts: Floats, tables: Sequence[Coded], max_iter: int
    ) -> tuple[Floats, Floats]:
        logliks, found = np.full(len(tables), np.nan), [starts[0]] * len(tables)
        for place, model in enumerate(map(self.on, tables)):
            with suppress(NoFit):
                best = maximise(model, np.asarray(starts), max_iter, model.comparing_tol)
                logliks[place], found[place] = best.loglik, best.point
        return logliks, np.array([*map(self.reported, found)])

    # Standard errors

    def uncertainty(
        self, point: Floats, outputs: Floats, survey: Survey | None = None, observed: bool = False
    ) -> Uncertainty:
        """At a maximum. ``observed`` overrides `observed_information`, as a ``survey`` does."""
        return self.uncertainty_type(self, point, outputs, survey, observed)

    def gradient(self, point: Floats) -> Floats:
        """The slopes of the log-likelihood in the free parameters."""
        return self.scores(point, self.rows, self.evaluate(point)[2]) @ self.weights

    def information(self, point: Floats, outputs: Floats) -> Floats:
        """The observed information: minus the second derivatives of the log-likelihood."""
        products = self.score_products(point, outputs, self.weights)
        slopes = information.differences(self, self.gradient, point, products)
        return -(slopes + slopes.T) / 2

    def score_products(self, point: Floats, outputs: Floats, weights: Floats) -> Floats:
        """Σ w·score·scoreᵀ over the rows."""
        every = np.arange(len(weights))
        arguments = point, self.rows, outputs, weights, every, self.layout.n_free
        upper = information.products(self.scores, *arguments)
        return upper + np.triu(upper, 1).T


def draw(chances: Floats, rows: Ints, generator: np.random.Generator) -> np.ndarray:
    """One draw from ``chances[row]`` for each of ``rows``."""
    levels = generator.random(len(rows))
    drawn = np.zeros(len(rows), np.min_scalar_type(-chances.shape[1]))
    for bounds in chances[:, :-1].cumsum(axis=1).T:
        drawn += levels >= bounds.take(rows)
    return drawn

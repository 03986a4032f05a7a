"""The EM algorithm, and its acceleration."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.errors import InputError

if TYPE_CHECKING:
    from mixreg.mixture.layout import Layout


class NoFit(InputError):
    """This model has no fit from this start. The message says why."""


class Steps(Protocol):
    """All that EM asks of a model. Either step may raise `NoFit`."""

    def e_step(self, point: Floats) -> tuple[float, Any]:
        """The log-likelihood, and the expected sufficient statistics."""

    def m_step(self, stats: Any, previous: Floats) -> Floats:
        """A point that is better for those statistics; as a rule, the best."""


class Iterate(NamedTuple):
    """A point with its E-step, and the number of E-steps before that."""

    n_iter: int
    point: Floats
    loglik: float
    stats: Any


def em_step(model: Steps, now: Iterate) -> Iterate:
    """One M-step and one E-step."""
    return _evaluated(model, model.m_step(now.stats, now.point), now.n_iter + 1)


def em(
    model: Steps,
    start: Floats,
    max_iter: int,
    stop: Callable[[Iterate, Iterate], bool],
    step: Callable[[Steps, Iterate], Iterate] = em_step,
) -> tuple[Iterate, Iterate, bool]:
    """Step until ``stop(before, now)``. Returns those two, and whether that rule ended the run."""
    before = now = _evaluated(model, start, 0)
    while now.n_iter < max_iter:
        stop_if_cancelled()
        before, now = now, step(model, now)
        if stop(before, now):
            return before, now, True
    return before, now, False


@dataclass
class Squarem:
    """A step for `em` that extrapolates from two of EM's (Varadhan and Roland 2008).

    It begins as plain EM, and grows bolder while it succeeds. The likelihood never falls.
    """

    layout: "Layout"
    longest: float = 1.0

    def __call__(self, model: Steps, now: Iterate) -> Iterate:
        first = em_step(model, now)
        second = model.m_step(first.stats, first.point)
        origin, middle, end = map(self.layout.to_roots, (now.point, first.point, second))
        move, bend = middle - origin, end - 2 * middle + origin
        length = min(math.sqrt(move @ move / (bend @ bend + 1e-300)), self.longest)
        if length > 1:
            with suppress(NoFit):
                point = self.layout.from_roots(origin + 2 * length * move + length**2 * bend)
                reached = em_step(model, _evaluated(model, point, first.n_iter + 1))
                if reached.loglik >= first.loglik:
                    self.longest = max(self.longest, 4 * length)
                    return reached
        self.longest = length / 4 if length > 4 else max(1, 4 * (length <= 1))
        return _evaluated(model, second, first.n_iter + 1 + 2 * (length > 1))


def _evaluated(model: Steps, point: Floats, n_iter: int) -> Iterate:
    loglik, stats = model.e_step(point)
    if not np.isfinite(loglik):
        raise NoFit("the likelihood is not finite")
    return Iterate(n_iter, point, loglik, stats)

"""The EM algorithm, and its acceleration."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.errors import InputError

if TYPE_CHECKING:
    from mixreg.mixture.layout import Layout

_REMEMBERED, _LEAPS = 11, 2
_LONGEST = 1e6
_INDEPENDENT = 1e-3
"""Past moves say nothing of a direction that has less than this share in them."""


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
class Anderson:
    """A step for `em` that leaps to where EM is heading (Anderson 1965), and never loses.

    Near x, EM's move is about f − A·d at x + d, and the last few moves show A within their span.
    A leap solves (A + 1/length)·d = f there, and so goes about as far as ``length`` steps of EM
    would, in each direction at its own rate. A class too many leaves several slow directions,
    which no one step size suits. ``length`` grows while leaps succeed.
    """

    layout: "Layout"
    length: float = 1.0
    past: deque[tuple[Floats, Floats]] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    """Points in the layout's roots, and EM's move from each."""

    def __call__(self, model: Steps, now: Iterate) -> Iterate:
        reached = now
        with suppress(NoFit):
            for _ in range(_LEAPS):
                reached = self._leap(model, reached)
            # A leap knows nothing of the model's constraints, so the last step is EM's.
            reached = _evaluated(model, self._m_step(model, reached), reached.n_iter + 1)
            if reached.loglik >= now.loglik:
                return reached
        self.length = 1.0
        return em_step(model, now._replace(n_iter=reached.n_iter))

    def _m_step(self, model: Steps, now: Iterate) -> Floats:
        point, roots = model.m_step(now.stats, now.point), self.layout.to_roots(now.point)
        self.past.append((roots, self.layout.to_roots(point) - roots))
        return point

    def _leap(self, model: Steps, now: Iterate) -> Iterate:
        """Or EM's step, if that loses."""
        plain, n_iter = self._m_step(model, now), now.n_iter + 1
        if len(self.past) > 3:
            self.length = min(3 * self.length, _LONGEST)
            with suppress(NoFit, np.linalg.LinAlgError):
                reached = _evaluated(model, self.layout.from_roots(self._target()), n_iter)
                if reached.loglik >= now.loglik:
                    return reached
            self.length, n_iter = max(1.0, self.length / 12), n_iter + 1
        return _evaluated(model, plain, n_iter)

    def _target(self) -> Floats:
        (roots, move), past = self.past[-1], np.array(self.past)
        steps, changes = (past[1:] - past[:-1]).swapaxes(0, 1)
        sizes = np.sqrt(np.vecdot(steps, steps))[:, None] + 1e-300
        mixing, shares, basis = np.linalg.svd(steps / sizes, full_matrices=False)
        rank = int((shares > _INDEPENDENT * shares[0]).sum())
        basis, slopes = basis[:rank], (mixing[:, :rank] / shares[:rank]).T @ (changes / sizes)
        leap = np.linalg.solve(np.eye(rank) / self.length - basis @ slopes.T, basis @ move)
        return np.asarray(roots + move + leap @ (basis + slopes))


def _evaluated(model: Steps, point: Floats, n_iter: int) -> Iterate:
    loglik, stats = model.e_step(point)
    if not np.isfinite(loglik):
        raise NoFit("the likelihood is not finite")
    return Iterate(n_iter, point, loglik, stats)

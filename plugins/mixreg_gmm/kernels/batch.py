"""Several runs of EM with one shape, side by side.

A small table is fitted in less time than Python takes to ask for it, and threads lose as much again
in handing each other the GIL. So the cells of a search, and replicates, go by the batch.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Self, TypeVar, cast

import numpy as np

from mixreg import CovarianceModel, PluginError
from mixreg.arrays import Floats
from mixreg.compute.compiled import Pointer
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.references import Reference, resolve
from mixreg_gmm import state
from mixreg_gmm.kernels.loop import N_ITER, STATUS, Prior, Rules, advance, iterate
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.kernels.sweep import Sweep
from mixreg_gmm.state import Memory, Moments, Parameters, RowBlock, Step

Arrays = TypeVar("Arrays", Parameters, Moments, Memory)
Settings = tuple[Step, Rules, Prior]

_WORK_PER_CALL = 5e8  # Multiplications, after which Ctrl-C gets its chance.


@dataclass
class Batch:
    """Every array has a first axis for the run."""

    mixtures: Parameters
    moments: Moments
    memories: Memory
    progress: Floats
    """Each run's `mixreg_gmm.kernels.loop.Progress`."""

    @classmethod
    def from_moments(cls, start: Moments, width: int, count: int) -> Self:
        """Runs that begin with an M-step. Diagonal models take the diagonals of ``start``."""
        g, d, given = start.products.shape
        if width < given:
            start = start._replace(products=start.products.diagonal(0, 1, 2)[:, :, None])
        mixtures, progress = state.new_mixture(g, d, width, count), _new(state.UNFINISHED, count)
        return cls(mixtures, _stacked(start, count), state.new_memory(g, d, width, count), progress)

    @classmethod
    def from_mixture(cls, start: Parameters, count: int) -> Self:
        """Runs that begin with an E-step."""
        shape = (*start.whiteners.shape, count)
        moments, memories = state.new_moments(*shape), state.new_memory(*shape)
        return cls(_stacked(start, count), moments, memories, _new(state.NEEDS_E_STEP, count))

    def resumed(self, run: int) -> "Batch":
        """A copy of one run, ready to go on."""
        progress = self.progress[[run]]
        progress[0, STATUS] = state.UNFINISHED
        parts: Any = (self.mixtures, self.moments, self.memories)
        mixtures, moments, memories = (_stacked(member(part, run), 1) for part in parts)
        return Batch(mixtures, moments, memories, progress)

    @cached_property
    def least_sizes(self) -> list[float]:
        """Of each finished run, the rows in its smallest component."""
        return cast(list[float], self.moments.sizes[:, :-1].min(axis=1).tolist())

    @cached_property
    def least_variances(self) -> Floats:
        """Of each finished run, each column's least variance in any component."""
        matrices = self.mixtures.covariances
        variances = matrices.diagonal(0, 2, 3) if matrices.shape[3] > 1 else matrices[..., 0]
        return cast(Floats, variances.min(axis=1))

    def finish_compiled(
        self,
        models: Sequence[CovarianceModel],
        blocks: RowBlock,
        sweep: Sweep,
        settings: Settings,
        max_iter: int,
    ) -> None:
        """Run to the end in compiled code. There is a model for each run, or one for all; likewise
        the strips and the weights of ``blocks``. With no rows, make one M-step alone."""
        steps = [_step_pointer(model.m_step) for model in models]
        plan = np.array([[*map(int, steps)], [model.variant for model in models]])
        n_rows = math.prod(blocks.strips.shape[1::2])
        at_once = self._iterations_at_once(n_rows) if n_rows else 0
        arguments = (self.mixtures, self.moments, self.memories, self.progress, *settings)
        pointer, unfinished = _sweep_pointer(sweep), True
        while unfinished:
            stop_if_cancelled()
            unfinished = advance(pointer, steps[0], plan, blocks, *arguments, at_once, max_iter)

    def finish_in_python(
        self,
        run: int,
        model: CovarianceModel,
        rows: Strips | None,
        n_jobs: int | None,
        settings: Settings,
        max_iter: int,
    ) -> None:
        """The same loop for one run, with a plain M-step or with rows in several blocks."""

        def sweep(rows: Strips, mixture: Parameters, moments: Moments, _: Floats) -> None:
            rows.sweep(mixture, moments, n_jobs)

        m_step = _step_pointer(model.m_step) if model.compiled else _plain_step(model)
        parts = member(self.mixtures, run), member(self.moments, run), member(self.memories, run)
        step, rules, prior = settings
        step = step._replace(variant=model.variant)
        loop = partial(cast(Any, iterate).py_func, sweep, m_step, rows, *parts, step, rules, prior)
        progress = self.progress[run]
        while progress[STATUS] in state.UNDER_WAY and progress[N_ITER] < max_iter:
            stop_if_cancelled()
            at_once = 0 if rows is None else self._iterations_at_once(len(rows))
            progress[:] = loop(progress.tolist(), min(progress[N_ITER] + at_once, max_iter))

    def _iterations_at_once(self, n_rows: int) -> int:
        d = self.moments.products.shape[2]
        return 1 + int(_WORK_PER_CALL / (self.moments.products.size * (n_rows + 300 * d)))


def member(stacks: Arrays, run: int) -> Arrays:
    """Views of one run's arrays."""
    return type(stacks)(*[stack[run] for stack in stacks])


def _stacked(arrays: Arrays, count: int) -> Arrays:
    return type(arrays)(*[array[None].repeat(count, axis=0) for array in arrays])


def _new(status: int, count: int) -> Floats:
    return np.array([(status, 0, -math.inf)] * count)


@cache
def _sweep_pointer(sweep: Sweep) -> Pointer:
    return Pointer(sweep, state.SWEEP)


@cache
def _step_pointer(m_step: Reference) -> Pointer:
    return Pointer(resolve(m_step), state.M_STEP)


def _plain_step(model: CovarianceModel) -> Callable[..., int]:
    """An M-step in NumPy, given the kernels' signature."""
    function = resolve(model.m_step)

    def step(scatter: Floats, sizes: Floats, covariances: Floats, _: Memory, step: Step) -> int:
        given = scatter if model.structure == "full" else scatter[:, :, 0]
        try:
            with np.errstate(all="ignore"):
                fitted = np.broadcast_to(function(given, sizes), given.shape)
        except np.linalg.LinAlgError:
            return state.SINGULAR
        except Exception as error:
            message = f"The M-step of {model.name} failed: {type(error).__name__}: {error}"
            raise PluginError(message) from error
        covariances[:] = fitted.reshape(covariances.shape)
        variances = np.diagonal(fitted, axis1=1, axis2=2) if fitted.ndim == 3 else fitted
        return state.OK if variances.min() > step.tiny else state.SINGULAR

    return step

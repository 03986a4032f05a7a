"""The search over covariance models and numbers of components."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, RRandom
from mixreg.arrays import Ints
from mixreg.compute.dask_tasks import map_tasks
from mixreg.compute.parallel import thread_count
from mixreg.limits import require_memory
from mixreg.mixture.em import NoFit
from mixreg.mixture.search import Cell, Search
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.em import Control, Fit, e_step, m_step, mixture_of, width_of
from mixreg_gmm.kernels.batch import Batch
from mixreg_gmm.problem import Problem, Refused
from mixreg_gmm.starts.starter import Start, Starter
from mixreg_gmm.state import Parameters

Task = tuple[int, list[CovarianceModel]]
"""A number of components, and models of one width."""

_MOST_WORK_IN_BATCH = 10_000  # n d width. A larger cell's own time hides Python's.
_CELLS_WAITING_ON_CHUNKS = 64  # The more cells wait together, the fewer passes they take.
_LEAST_ROWS_GATHERED = 1000
_LEAST_CELLS_GATHERED = 6  # Fewer do not repay the sorting, nor keep the threads busy.
_CRAWLING = ("EVE", "VVE")


class Grid(Search[Fit]):
    """Fits every cell. Its criteria are the loglik, BIC and ICL; and "refused" is the BIC of a
    fit that R would keep, but that describes rounding or repeated rows."""

    def __init__(
        self,
        problem: Problem,
        counts: list[int],
        models: list[CovarianceModel],
        stream: RRandom,
        init: str | Ints,
        n_init: int = 1,
        criterion: str = "BIC",
    ) -> None:
        super().__init__()
        self.problem, self.counts, self.names = problem, counts, [model.name for model in models]
        rows, width = problem.rows, max(width_of(model, problem.d) for model in models)
        require_memory(
            8 * problem.d * width * (n_init * sum(counts) + 31 * counts[-1]),
            f"A mixture of {counts[-1]} components in {problem.d:,} columns",
            "Use fewer columns, such as the leading principal components.",
        )
        self.starts = Starter(problem, width, stream).starts(init, counts, n_init)
        worth_gathering = sum(g > 1 for g in counts) * len(models) >= _LEAST_CELLS_GATHERED
        if worth_gathering and len(rows) >= _LEAST_ROWS_GATHERED and not rows.in_chunks:
            rows.gather_around(self.starts[counts[-1]][0].moments.centres)
        tasks, stand_ins = self._plan(models)
        n_jobs, for_each_pass = problem.control.n_jobs, None
        if rows.in_chunks:
            n_jobs, for_each_pass = _CELLS_WAITING_ON_CHUNKS, 1
        elif len(tasks) < thread_count(n_jobs) and rows.only_block() is None:
            n_jobs, for_each_pass = 1, n_jobs
        else:
            for_each_pass = 1
        control = replace(problem.control, n_jobs=for_each_pass)
        fitter = _Fitter(problem, control, self.starts, criterion)
        # The passes over chunks are on the cluster already.
        map_tasks(fitter, tasks, n_jobs, "Fitting mixtures", keep=self.keep, here=rows.in_chunks)
        self.cells = {(g, m): self.cells[g, stand_ins[g, m]] for g in counts for m in self.names}
        self.winners = dict(sorted(self.winners.items()))

    @property
    def fits(self) -> dict[int, Fit]:
        """The best for each number of components."""
        return {g: cell.fit for g, cell in self.winners.items() if cell.fit}

    @property
    def reasons(self) -> str:
        """Why cells have no fit."""
        return "; ".join(dict.fromkeys(self.failures.values()))

    def frame(self, criterion: str) -> pd.DataFrame:
        """A criterion by G and model."""
        values = np.array(self.table(criterion, self.counts, self.names))
        return pd.DataFrame(values, pd.Index(self.counts, name="G"), self.names, copy=False)

    def published(self, g: int) -> Parameters:
        """The parameters to report. R's can be an M-step ahead of its labels."""
        fit = self.fits[g]
        if self.problem.as_in_r and fit.r_steps_ahead:
            with suppress(NoFit):
                return m_step(fit.model, fit.moments, self.problem.control)
        return fit.mixture

    def refuse_above(self, most: int, reason: str) -> None:
        """Take away the fits with more than ``most`` components, if any others remain."""
        if min(self.winners, default=most + 1) > most:
            return
        self.winners = {g: cell for g, cell in self.winners.items() if g <= most}
        for key, cell in self.cells.items():
            if cell.n_classes > most and not cell.failure:
                refused = {"refused": cell.criteria["BIC"]}
                self.cells[key] = Cell(*key, criteria=refused, failure=reason)

    def _plan(self, models: list[CovarianceModel]) -> tuple[list[Task], dict[tuple[int, str], str]]:
        """The tasks, the longest first; and the model that is fitted for each cell.

        Cells that must tie, as at G = 1, share one fit: the first by name stands for them.
        """
        problem, stand_ins = self.problem, {}
        batches: dict[tuple[int, int | str], list[CovarianceModel]] = {}
        for g in self.counts:
            shared = g > 0 and not any(start.is_subset for start in self.starts[g])
            firsts: dict[str, str] = {}
            for model in sorted(models, key=lambda model: model.name):
                first = firsts.setdefault(problem.model_for(model, g).name if g else "", model.name)
                stand_ins[g, model.name], width = first, width_of(model, problem.d)
                if first == model.name:
                    small = shared and problem.values.size * width <= _MOST_WORK_IN_BATCH
                    batches.setdefault((g, width if small else first), []).append(model)

        def effort(task: Task) -> int:
            sizes = [(width_of(model, problem.d) + 3, model.name) for model in task[1]]
            return task[0] * sum(2 * size if name in _CRAWLING else size for size, name in sizes)

        tasks = [(g, batch) for (g, _), batch in batches.items()]
        return sorted(tasks, key=effort, reverse=True), stand_ins


@dataclass(frozen=True)
class _Fitter:
    """Fits a task's cells from each of their starts. It changes nothing, so it can run anywhere."""

    problem: Problem
    control: Control
    starts: dict[int, list[Start]]
    criterion: str

    def __call__(self, task: Task) -> list[Cell[Fit]]:
        g, wanted = task
        models = [self.problem.model_for(model, g) for model in wanted]
        runs: Any = [self._from(start, models, self.control) for start in self.starts.get(g, [])]
        outcomes = zip(*runs, strict=True) if g else [[self._only_noise(models[0])]]
        return [self._cell(g, m.name, each) for m, each in zip(wanted, outcomes, strict=True)]

    def _from(
        self, start: Start, models: list[CovarianceModel], control: Control
    ) -> list[Fit | NoFit]:
        problem = self.problem
        try:
            moments = start.for_model(models[0], problem.rows, control, problem.noise)
            fits = problem.fit_each(models, moments, control)
        except NoFit as failure:
            fits = [failure]
        ridged = problem.ridged(control) if control.ridge is None else None
        for place, fit in enumerate(fits):
            if isinstance(fit, Fit):
                fit.start, fit.from_subset = moments, start.is_subset
            elif ridged:
                [fits[place]] = self._from(start, [models[place]], ridged)
        return fits

    def _only_noise(self, model: CovarianceModel) -> Fit:
        nothing = np.empty((0, self.problem.d))
        mixture = mixture_of(np.ones(1), nothing, nothing, self.control.noise_volume)
        moments = e_step(self.problem.rows, mixture)
        return Fit(model, Batch.from_mixture(mixture, 1), 0, float(moments.scores[0]), 0, True)

    def _cell(self, g: int, name: str, outcomes: Any) -> Cell[Fit]:
        bic, fits = self.problem.bic, [each for each in outcomes if isinstance(each, Fit)]
        refused = [each.fit for each in outcomes if isinstance(each, Refused)]
        criteria = {"refused": bic(refused[-1].model, g, refused[-1].loglik)} if refused else {}
        if not fits:
            return Cell(g, name, criteria=criteria, failure=str(outcomes[0]))
        fit = max(fits, key=lambda each: each.loglik)
        fit.maxima = [each.loglik if isinstance(each, Fit) else math.nan for each in outcomes]
        criteria["BIC"] = bic(fit.model, g, fit.loglik)
        criteria["ICL"] = criteria["BIC"] + 2 * float(fit.runs.moments.scores[fit.place, 1])
        # A stranger's model that only restates one of R's must not win by rounding.
        score, stranger = criteria[self.criterion], name not in R_MODELS
        # R breaks ties by G as text, then by name.
        rank = (-score + stranger * 1e-12 * abs(score), stranger, str(g), name)
        return Cell(g, name, fit, rank, criteria)

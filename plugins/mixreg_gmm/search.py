"""The search over covariance models and numbers of components."""

import math
import sys
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from mixreg import CovarianceModel, RRandom
from mixreg.arrays import Ints
from mixreg.compute.dask_tasks import map_tasks
from mixreg.compute.parallel import thread_count
from mixreg.data.sampling import sample_rows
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
_LEAST_ROWS_SCREENED, _SCREENING_ROWS = 100_000, 16_000
_NEAR_ON_SAMPLE = 200  # Chance moves a gap of T in 2ℓ by about 2√T, so this is 7 such errors.
IDLE = "a component is the most probable for no row"
FAR_BEHIND = "it was too far behind the best to be finished"


class Grid(Search[Fit]):
    """Fits every cell. Its criteria are BIC and ICL; and "refused" is the BIC of a fit that R
    would keep, but that describes rounding or repeated rows, or has a component without rows.

    If it ``screens``, the cells that are far behind on a sample of a long table are left out.
    """

    def __init__(
        self,
        problem: Problem,
        counts: list[int],
        models: list[CovarianceModel],
        stream: RRandom,
        init: str | Ints,
        n_init: int = 1,
        criterion: str = "BIC",
        screens: bool = False,
    ) -> None:
        super().__init__()
        self.problem, self.models = problem, {model.name: model for model in models}
        self.counts: list[int] = []
        self.starts: dict[int, list[Start]] = {}
        self.maxima: dict[tuple[int, str], list[float]] = defaultdict(list)
        """The log-likelihood that each of a cell's starts reached, or NaN."""
        self.ceiling = sys.maxsize
        """More components than this have been refused."""
        self.departures: set[str] = set()
        """What changed the winner, after R's search."""
        self._init, self._n_init, self._screens = init, n_init, screens
        self._width = max(width_of(model, problem.d) for model in models)
        self._starter = Starter(problem, self._width, stream)
        self._fitter = _Fitter(problem, problem.control, self.starts, criterion)
        self.extend(counts, self.models)

    def extend(self, counts: list[int], names: Collection[str]) -> None:
        """Add larger ``counts``, and fit them with the named models."""
        problem, rows = self.problem, self.problem.rows
        self.counts += counts
        require_memory(
            8 * problem.d * self._width * (self._n_init * sum(self.counts) + 31 * counts[-1]),
            f"A mixture of {counts[-1]} components in {problem.d:,} columns",
            "Use fewer columns, such as the leading principal components.",
        )
        self.starts |= self._starter.starts(self._init, counts, self._n_init)
        worth_gathering = sum(g > 1 for g in counts) * len(names) >= _LEAST_CELLS_GATHERED
        if worth_gathering and len(rows) >= _LEAST_ROWS_GATHERED and not rows.in_chunks:
            rows.gather_around(self.starts[counts[-1]][0].moments.centres)
        tasks, stand_ins = self._plan(counts, [self.models[name] for name in names])
        if self._screens and len(rows) >= _LEAST_ROWS_SCREENED and len(names) > 1:
            tasks = self._screened(tasks)
        self._fit(tasks)
        for g, name in product(counts, self.models):
            cell = self.cells.get((g, stand_ins.get((g, name), name)))
            self.cells[g, name] = cell or Cell(g, name, failure=FAR_BEHIND)
        self.cells = {key: self.cells[key] for key in product(self.counts, self.models)}

    def cell(self, g: int, name: str, outcomes: list[Fit | NoFit]) -> Cell[Fit]:
        """The best of some starts' ``outcomes``, with its criteria."""
        return self._fitter.cell(g, name, outcomes)

    def offer(self, g: int, name: str, outcomes: list[Fit | NoFit]) -> None:
        """Take the best of further ``outcomes`` for a cell, if it is better than what that has."""
        cell, held, winner = self.cell(g, name, outcomes), self.cells[g, name], self.winner
        if cell.fit is None or (held.rank and held.rank <= cell.rank):
            return
        if winner is None or winner.rank < cell.rank or not self._has_idle(cell.fit):
            self.keep([cell])

    def refuse_idle(self) -> None:
        """While the winner has a component that owns no row, let the next best win, if any does."""
        cells, winners = dict(self.cells), {g: replace(c) for g, c in self.winners.items()}
        while (cell := self.winner) and cell.fit and self._has_idle(cell.fit):
            g, refused = cell.n_classes, {"refused": cell.criteria["BIC"]}
            self.cells[g, cell.name] = Cell(g, cell.name, criteria=refused, failure=IDLE)
            del self.winners[g]
            if rest := [each for name in self.models if (each := self.cells[g, name]).rank]:
                self._fit([(g, [self.models[min(rest, key=lambda each: each.rank).name]])])
        if self.winner is None:
            self.cells, self.winners = cells, winners

    @property
    def fits(self) -> dict[int, Fit]:
        """The best for each number of components."""
        return {g: cell.fit for g, cell in sorted(self.winners.items()) if cell.fit}

    @property
    def reasons(self) -> str:
        """Why cells have no fit."""
        return "; ".join(dict.fromkeys(self.failures.values()))

    def frame(self, criterion: str) -> pd.DataFrame:
        """A criterion by G and model."""
        values = np.array(self.table(criterion, self.counts, names := list(self.models)))
        return pd.DataFrame(values, pd.Index(self.counts, name="G"), names, copy=False)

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
        self.ceiling = min(self.ceiling, most)
        self.winners = {g: cell for g, cell in self.winners.items() if g <= most}
        for key, cell in self.cells.items():
            if cell.n_classes > most and not cell.failure:
                refused = {"refused": cell.criteria["BIC"]}
                self.cells[key] = Cell(*key, criteria=refused, failure=reason)

    def _has_idle(self, fit: Fit) -> bool:
        """Whether some component is the most probable for no row."""
        if (g := len(fit.mixture.means)) + (self.problem.noise is not None) < 2:
            return False
        labels = self.problem.rows.classify(fit.mixture, self.problem.control.n_jobs)[0]
        return not np.bincount(labels + 1, minlength=g + 1)[1:].all()

    def _fit(self, tasks: list[Task]) -> None:
        rows, n_jobs, for_each_pass = self.problem.rows, self.problem.control.n_jobs, cast(Any, 1)
        if rows.in_chunks:
            n_jobs = _CELLS_WAITING_ON_CHUNKS
        elif len(tasks) < thread_count(n_jobs) and rows.only_block() is None:
            n_jobs, for_each_pass = 1, n_jobs
        fitter = replace(self._fitter, control=replace(self.problem.control, n_jobs=for_each_pass))

        def keep(cells: list[Cell[Fit]]) -> None:
            for cell in cells:
                failed = [math.nan] * self._n_init
                self.maxima[cell.n_classes, cell.name] = cell.fit.maxima if cell.fit else failed
            self.keep(cells)

        # The passes over chunks are on the cluster already.
        map_tasks(fitter, tasks, n_jobs, "Fitting mixtures", keep=keep, here=rows.in_chunks)
        self.winners = dict(sorted(self.winners.items()))

    def _screened(self, tasks: list[Task]) -> list[Task]:
        """Each count's best cell on a sample, those near the best of all, and those that failed."""
        whole, trial = self.problem, Search[Fit]()
        problem = whole.on(sample_rows(len(whole.rows), _SCREENING_ROWS))
        problem.rows.gather_around(self.starts[self.counts[-1]][0].moments.centres)
        fitter = replace(self._fitter, problem=problem, control=replace(whole.control, n_jobs=1))
        map_tasks(fitter, tasks, whole.control.n_jobs, "Screening", keep=trial.keep, here=True)
        # On the sample's scale, where each parameter raises 2ℓ by about 1 through chance alone.
        share = len(problem.rows) / len(whole.rows)
        scores = {
            (g, name): -share * cell.rank[0] - whole.n_parameters(self.models[name], g)
            for (g, name), cell in trial.cells.items()
            if cell.rank
        }
        least = max(scores.values(), default=0) - _NEAR_ON_SAMPLE
        behind = {key for key, score in scores.items() if score < least}
        behind -= {(g, cell.name) for g, cell in trial.winners.items()}
        return [(g, [m]) for g, models in tasks for m in models if (g, m.name) not in behind]

    def _plan(
        self, counts: list[int], models: list[CovarianceModel]
    ) -> tuple[list[Task], dict[tuple[int, str], str]]:
        """The tasks, the longest first; and the model that is fitted for each cell.

        Cells that must tie, as at G = 1, share one fit: the first by name stands for them.
        """
        problem, stand_ins = self.problem, {}
        batches: dict[tuple[int, int | str], list[CovarianceModel]] = {}
        for g in counts:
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
        return [self.cell(g, m.name, each) for m, each in zip(wanted, outcomes, strict=True)]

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

    def cell(self, g: int, name: str, outcomes: Any) -> Cell[Fit]:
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

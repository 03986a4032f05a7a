"""The search: EM for every model and number of components, keeping only the best fit."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from mixreg import CovarianceModel
from mixreg.parallel import thread_count
from mixreg.spreading import map_tasks
from mixreg_gmm.cells import Cell, CellFitter, Winner
from mixreg_gmm.em import width_of
from mixreg_gmm.problem import Problem
from mixreg_gmm.starts import Start

Batch = tuple[int, list[CovarianceModel]]

_MOST_WORK_IN_BATCH = 10_000  # n d width. A larger cell's own time hides Python's.
_CELLS_WAITING_ON_CHUNKS = 64  # The more cells wait together, the fewer passes they take.
_LEAST_ROWS_GATHERED = 1000
_LEAST_CELLS_GATHERED = 6  # Fewer do not repay the sorting, nor keep the threads busy.
_CRAWLING = ("EVE", "VVE")


class Search:
    """The cells, and the best fit for each number of components, once `run_searches` has run."""

    def __init__(
        self,
        problem: Problem,
        models: list[CovarianceModel],
        starts: dict[int, list[Start]],
        counts: list[int],
        criterion: str,
    ) -> None:
        self.problem = problem
        self.winners: dict[int, Winner] = {}
        self.cells: dict[tuple[int, str], Cell] = {}
        self._lock = threading.Lock()
        self._models, self._counts = models, counts
        self._stand_ins: dict[tuple[int, str], str] = {}
        self.batches = [batch for g in counts for batch in self._plan(g, starts.get(g, []))]
        rows = problem.rows
        worth_gathering = sum(g > 1 for g in counts) * len(models) >= _LEAST_CELLS_GATHERED
        if worth_gathering and len(rows) >= _LEAST_ROWS_GATHERED and not rows.in_chunks:
            rows.gather_around(starts[counts[-1]][0].moments.centres)
        self.n_jobs, for_each_pass = self._share_threads()
        control = replace(problem.control, n_jobs=for_each_pass)
        self.fitter = CellFitter(problem, control, starts, criterion)

    @property
    def winner(self) -> Winner | None:
        """None if no cell has a fit."""
        return min(self.winners.values(), key=lambda winner: winner.rank, default=None)

    def refuse_above(self, most: int, reason: str) -> None:
        """Take away the fits with more than ``most`` components, if any others remain."""
        if min(self.winners, default=most + 1) > most:
            return
        self.winners = {g: winner for g, winner in self.winners.items() if g <= most}
        for key, cell in self.cells.items():
            if cell.g > most and not cell.failure:
                self.cells[key] = Cell(cell.model, cell.g, failure=reason, refused_bic=cell.bic)

    def effort(self, batch: Batch) -> float:
        """A guess at its time, so that the longest can go first."""
        g, models = batch
        sizes = [(width_of(model, self.problem.d) + 3, model.name) for model in models]
        return g * sum(2 * size if name in _CRAWLING else size for size, name in sizes)

    def keep(self, cells: list[Cell], best: Winner | None) -> None:
        """Take in one batch's results. Threads may call this at once."""
        with self._lock:
            self.cells |= {(cell.g, cell.model.name): cell for cell in cells}
            rival = best and self.winners.get(best.cell.g)
            if best and (not rival or best.rank < rival.rank):
                self.winners[best.cell.g] = best

    def complete(self) -> None:
        """Add the cells that others stood for, and put all in the table's order."""
        fitted, self.cells = self.cells, {}
        for g in self._counts:
            for model in self._models:
                cell = fitted[g, self._stand_ins[g, model.name]]
                is_own = cell.model.name == model.name
                self.cells[g, model.name] = cell if is_own else replace(cell, model=model)

    def _plan(self, g: int, starts: list[Start]) -> list[Batch]:
        """Cells that must tie, as at G = 1, share one fit: the first by name stands for them."""
        problem, shared = self.problem, g > 0 and not any(start.is_subset for start in starts)
        firsts: dict[str, str] = {}
        batches: dict[int | str, list[CovarianceModel]] = {}
        for model in sorted(self._models, key=lambda model: model.name):
            first = firsts.setdefault(problem.model_for(model, g).name if g else "", model.name)
            self._stand_ins[g, model.name] = first
            if first == model.name:
                width = width_of(model, problem.d)
                small = shared and problem.values.size * width <= _MOST_WORK_IN_BATCH
                batches.setdefault(width if small else first, []).append(model)
        return [(g, models) for models in batches.values()]

    def _share_threads(self) -> tuple[int | None, int | None]:
        """How many batches run at once, and how many threads make each pass over the rows."""
        rows, n_jobs = self.problem.rows, self.problem.control.n_jobs
        if rows.in_chunks:
            return _CELLS_WAITING_ON_CHUNKS, 1
        if len(self.batches) < thread_count(n_jobs) and rows.only_block() is None:
            return 1, n_jobs
        return n_jobs, 1


def run_searches(searches: Sequence[Search]) -> None:
    """Fit all their cells on one set of threads, which then all finish at about the same time."""
    tasks = [(place, batch) for place, search in enumerate(searches) for batch in search.batches]
    tasks.sort(key=lambda task: -searches[task[0]].effort(task[1]))
    map_tasks(
        partial(_fit_batch, [search.fitter for search in searches]),
        tasks,
        searches[0].n_jobs,
        "Fitting mixtures",
        keep=lambda result: searches[result[0]].keep(*result[1]),
        here=searches[0].problem.rows.in_chunks,  # The passes are on the cluster already.
    )
    for search in searches:
        search.complete()


def _fit_batch(
    fitters: list[CellFitter], task: tuple[int, Batch]
) -> tuple[int, tuple[list[Cell], Winner | None]]:
    place, batch = task
    return place, fitters[place](*batch)


def tally_maxima(logliks: list[float], resolution: float) -> pd.DataFrame:
    """The distinct maxima, best first, counting those within ``resolution`` as one; NaN failed."""
    counts: dict[float, int] = {}
    best = math.inf
    for loglik in sorted((each for each in logliks if not math.isnan(each)), reverse=True):
        best = best if best - loglik <= 10 * resolution else loglik
        counts[best] = counts.get(best, 0) + 1
    if failed := len(logliks) - sum(counts.values()):
        counts[math.nan] = failed
    return pd.DataFrame({"loglik": list(counts), "starts": list(counts.values())})

"""The search: EM for every model and number of components, keeping only the best fit."""

import math
import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mixreg import CovarianceModel
from mixreg.parallel import thread_count
from mixreg.spreading import map_tasks
from mixreg_gmm.em import Control, Fit, NoFit, e_step, mixture_of, width_of
from mixreg_gmm.models import R_MODELS
from mixreg_gmm.problem import Problem, Refused
from mixreg_gmm.starts import Start
from mixreg_gmm.state import TAU, Moments, new_memory

_NEVER_AHEAD = ("VEE", "EVE", "VVE", "VEV")


@dataclass
class Cell:
    """One model with one number of components. Its criteria are NaN if it has no fit."""

    model: CovarianceModel
    g: int
    loglik: float = math.nan
    bic: float = math.nan
    icl: float = math.nan
    failure: str = ""
    refused_bic: float = -math.inf
    """That of a fit which R would keep, but which describes rounding or repeated rows."""
    maxima: list[float] = field(default_factory=list)
    """The log-likelihood that each start reached, or NaN."""


@dataclass
class Winner:
    """The best fit so far, and the moments that its EM began with."""

    rank: tuple[float, bool, str, str]
    cell: Cell
    fit: Fit
    start: Moments
    from_subset: bool

    @property
    def r_steps_ahead(self) -> bool:
        """Whether R would report the parameters of one more M-step than its labels come from."""
        proportions, sizes = self.fit.mixture.proportions, self.fit.moments.sizes
        if self.cell.g < 2 or proportions[-1] or self.cell.model.name in _NEVER_AHEAD:
            return False
        return self.from_subset or bool(np.square(proportions - sizes / sizes.sum()).sum() > TAU)


class Search:
    """Fits every cell on construction, and keeps the best fit for each number of components."""

    def __init__(
        self,
        problem: Problem,
        models: list[CovarianceModel],
        starts: dict[int, list[Start]],
        counts: list[int],
        criterion: str,
    ) -> None:
        self._problem = problem
        self._lock = threading.Lock()
        self.winners: dict[int, Winner] = {}
        self.cells = {(g, model.name): Cell(model, g) for g in counts for model in models}

        # Cells that must tie, as at G = 1, share one fit. The first by name stands for them.
        groups: dict[tuple[int, str], list[Cell]] = {}
        for cell in sorted(self.cells.values(), key=lambda cell: cell.model.name):
            name = problem.model_for(cell.model, cell.g).name if cell.g else ""
            groups.setdefault((cell.g, name), []).append(cell)
        tasks = sorted(groups.values(), key=lambda cells: -self._effort(cells[0]))
        n_jobs = problem.rows.threads_for_cells or problem.control.n_jobs
        # With more threads than cells, the threads share each pass over the rows instead.
        by_cell = len(tasks) >= thread_count(n_jobs) or problem.rows.only_block() is not None
        by_cell |= bool(problem.rows.threads_for_cells)
        control = replace(problem.control, n_jobs=1 if by_cell else n_jobs)
        fit_cell = _CellFitter(problem, control, starts, criterion)
        done = map_tasks(
            fit_cell,
            [cells[0] for cells in tasks],
            n_jobs if by_cell else 1,
            "Fitting mixtures",
            keep=self._keep,
            here=bool(problem.rows.threads_for_cells),  # Chunks are on the cluster already.
        )
        for cells, fitted in zip(tasks, done, strict=True):
            for cell in cells:
                self.cells[cell.g, cell.model.name] = replace(fitted, model=cell.model)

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

    def _effort(self, cell: Cell) -> float:
        return cell.g * (width_of(cell.model, self._problem.d) + 3) * (1 + bool(cell.model.exact))

    def _keep(self, result: tuple[Cell, Winner | None]) -> Cell:
        cell, fit = result
        with self._lock:
            if fit and (cell.g not in self.winners or fit.rank < self.winners[cell.g].rank):
                self.winners[cell.g] = fit
        return cell


@dataclass(frozen=True)
class _CellFitter:
    """Fits one cell from each of its starts. It changes nothing, so it can run anywhere."""

    problem: Problem
    control: Control
    starts: dict[int, list[Start]]
    criterion: str

    def __call__(self, wanted: Cell) -> tuple[Cell, Winner | None]:
        cell, problem = Cell(wanted.model, wanted.g), self.problem
        model = problem.model_for(cell.model, cell.g)
        best = self._only_noise(model) if cell.g == 0 else None
        for start in self.starts.get(cell.g, []):
            cell.maxima.append(math.nan)
            try:
                fit, moments = self._fit_from(start, model, self.control)
            except NoFit as failure:
                cell.failure = cell.failure or str(failure)
                if isinstance(failure, Refused):
                    cell.refused_bic = problem.bic(model, cell.g, failure.fit.loglik)
                continue
            cell.maxima[-1] = fit.loglik
            if best is None or fit.loglik > best[0].loglik:
                best = fit, moments, start.is_subset
        return cell, None if best is None else self._scored(cell, *best)

    def _fit_from(
        self, start: Start, model: CovarianceModel, control: Control
    ) -> tuple[Fit, Moments]:
        problem = self.problem
        try:
            moments = start.for_model(model, problem.rows, control, problem.noise)
            return problem.fit(model, moments, control), moments
        except NoFit:
            if control.ridge is None and (ridged := problem.ridged(control)):
                return self._fit_from(start, model, ridged)
            raise

    def _only_noise(self, model: CovarianceModel) -> tuple[Fit, Moments, bool]:
        nothing = np.empty((0, self.problem.d))
        mixture = mixture_of(np.ones(1), nothing, nothing, self.control.noise_volume)
        moments = e_step(self.problem.rows, mixture)
        return Fit(model, mixture, moments, new_memory(0, 0, 0), 0, True), moments, False

    def _scored(self, cell: Cell, fit: Fit, start: Moments, from_subset: bool) -> Winner:
        cell.failure, cell.loglik = "", fit.loglik
        cell.bic = self.problem.bic(fit.model, cell.g, fit.loglik)
        cell.icl = cell.bic + 2 * float(fit.moments.scores[1])
        score, name = cell.bic if self.criterion == "BIC" else cell.icl, cell.model.name
        # A stranger's model that only restates one of R's must not win by rounding.
        stranger = name not in R_MODELS
        # R breaks ties by G as text, then by name.
        rank = (-score + stranger * 1e-12 * abs(score), stranger, str(cell.g), name)
        return Winner(rank, cell, fit, start, from_subset)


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

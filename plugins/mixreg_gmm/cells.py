"""One cell of the search: a model with a number of components, fitted from each of its starts."""

import math
from dataclasses import dataclass, field

import numpy as np

from mixreg import CovarianceModel
from mixreg_gmm.em import Control, Fit, NoFit, mixture_of
from mixreg_gmm.models import R_MODELS
from mixreg_gmm.problem import Problem, Refused
from mixreg_gmm.runs import Runs, member
from mixreg_gmm.starts import Start
from mixreg_gmm.state import TAU, Moments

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


@dataclass(frozen=True)
class CellFitter:
    """Fits a batch of cells with one G and one width, and returns them with the best one's fit.

    It changes nothing, so it can run anywhere.
    """

    problem: Problem
    control: Control
    starts: dict[int, list[Start]]
    criterion: str

    def __call__(self, g: int, wanted: list[CovarianceModel]) -> tuple[list[Cell], Winner | None]:
        cells = [Cell(model, g) for model in wanted]
        models = [self.problem.model_for(model, g) for model in wanted]
        best = {} if g else {0: (self._only_noise(models[0]), False)}
        for start in self.starts.get(g, []):
            for place, (fit, moments) in enumerate(self._fit_from(start, models, self.control)):
                cell = cells[place]
                cell.maxima.append(math.nan if isinstance(fit, NoFit) else fit.loglik)
                if isinstance(fit, Refused):
                    cell.refused_bic = self.problem.bic(models[place], g, fit.fit.loglik)
                if isinstance(fit, NoFit):
                    cell.failure = cell.failure or str(fit)
                elif place not in best or fit.loglik > best[place][0][0].loglik:
                    best[place] = (fit, moments), start.is_subset
        winners = [self._scored(cells[p], *run, subset) for p, (run, subset) in best.items()]
        return cells, min(winners, key=lambda winner: winner.rank, default=None)

    def _fit_from(
        self, start: Start, models: list[CovarianceModel], control: Control
    ) -> list[tuple[Fit | NoFit, Moments]]:
        """Each model's fit, and the moments that it began with."""
        problem, moments = self.problem, start.moments
        try:
            moments = start.for_model(models[0], problem.rows, control, problem.noise)
            fits = problem.fit_each(models, moments, control)
        except NoFit as failure:
            fits = [failure]
        ridged = problem.ridged(control) if control.ridge is None else None
        return [
            self._fit_from(start, [model], ridged)[0]
            if ridged and isinstance(fit, NoFit)
            else (fit, moments)
            for model, fit in zip(models, fits, strict=True)
        ]

    def _only_noise(self, model: CovarianceModel) -> tuple[Fit, Moments]:
        nothing = np.empty((0, self.problem.d))
        mixture = mixture_of(np.ones(1), nothing, nothing, self.control.noise_volume)
        runs = Runs.from_mixture(mixture, 1)
        moments = member(runs.moments, 0)
        self.problem.rows.sweep(mixture, moments)
        return Fit(model, runs, 0, float(moments.scores[0]), 0, True), moments

    def _scored(self, cell: Cell, fit: Fit, start: Moments, from_subset: bool) -> Winner:
        cell.failure, cell.loglik = "", fit.loglik
        cell.bic = self.problem.bic(fit.model, cell.g, fit.loglik)
        cell.icl = cell.bic + 2 * float(fit.runs.moments.scores[fit.place, 1])
        score, name = cell.bic if self.criterion == "BIC" else cell.icl, cell.model.name
        # A stranger's model that only restates one of R's must not win by rounding.
        stranger = name not in R_MODELS
        # R breaks ties by G as text, then by name.
        rank = (-score + stranger * 1e-12 * abs(score), stranger, str(cell.g), name)
        return Winner(rank, cell, fit, start, from_subset)

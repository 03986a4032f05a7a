"""The default search beyond R's: more components, and further starts for the cells that could win.

More starts also find spurious maxima, so R's answer stands unless another beats it clearly.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mixreg import CovarianceModel
from mixreg.compute.parallel import map_threads
from mixreg.mixture.em import NoFit
from mixreg.mixture.search import CLEAR_GAIN, MOST_SEARCHED, Cell
from mixreg_gmm.em import Fit, e_step, width_of
from mixreg_gmm.search import Grid
from mixreg_gmm.starts import neighbours
from mixreg_gmm.starts.race import Race
from mixreg_gmm.state import Moments, Parameters

MORE_COMPONENTS = "more than nine components are tried"
BETTER_START = "further starts found a clearly better fit"

_RISING_MODELS = 4
_PROBED_COMPONENTS = 25
_FEWEST_ROWS = 5
_CONVERGED_TOL, _CONVERGING_STEPS = 1e-8, 200
_WORTH_THREADS = 10_000  # n d². Below it, the time is mostly Python's.


class Further:
    """Improves a finished ``grid`` in place. It adds counts only if the search ``is_open``."""

    def __init__(self, grid: Grid, is_open: bool, generator: np.random.Generator) -> None:
        self.grid, self.problem, self._generator = grid, grid.problem, generator
        self._most = min(MOST_SEARCHED, int(self.problem.n) // 2) if is_open else 0
        self._race: Race | None = None

    def run(self) -> None:
        """Rise and challenge in turn, until neither changes the winner."""
        if not self.grid.winner or self.grid.counts[-1] < 2:
            return
        self._rise(self._probe())
        while self._challenge() and self._rise():
            pass
        self._mend_falls()

    @property
    def leader(self) -> Cell[Fit]:
        assert self.grid.winner is not None
        return self.grid.winner

    @property
    def margin(self) -> float:
        """The gain on the leader that is clear: also above the standard deviation of what its
        parameters gain by chance, and above what the place where EM stops is worth."""
        size = self.problem.n_parameters(self.grid.models[self.leader.name], self.leader.n_classes)
        return max(CLEAR_GAIN, math.sqrt(2 * size), 2 * self.problem.resolution)

    @property
    def race(self) -> Race:
        """That of the present leader."""
        fit = self.grid.fits[self.leader.n_classes]
        if self._race is None or self._race.leader is not fit:
            self._race = Race(self.problem, fit, self._generator)
        return self._race

    def _probe(self) -> int:
        """A number of components far above the rest, if it wins at once; otherwise 0.

        Groups on a lattice can make BIC peak at the number of its rows.
        """
        g = min(_PROBED_COMPONENTS, int(self.problem.n) // 10, self._most, self.grid.ceiling)
        if g <= self.grid.counts[-1]:
            return 0
        race, model = self.race, self._plain_model()
        fits = [race.briefly(model, start) for start in race.by_kmeans(g, model)[:1]]
        return g * any(isinstance(fit, Fit) and self._could_win(fit) for fit in fits)

    def _plain_model(self) -> CovarianceModel:
        return self.grid.models.get("EEI") or next(iter(self.grid.models.values()))

    def _rise(self, least: int = 0) -> bool:
        """Add counts for the leading models, until BIC has peaked. Says whether any was added."""
        grid, first = self.grid, self.grid.counts[-1]
        most = min(self._most, grid.ceiling)
        while (top := grid.counts[-1]) < most and (top < least or not grid.has_peaked(top)):
            fitted = sorted((c for c in grid.cells.values() if c.rank), key=lambda cell: cell.rank)
            names = list(dict.fromkeys(cell.name for cell in fitted))[:_RISING_MODELS]
            counts = list(range(top + 1, min(max(least, top + 1 + top // 4), most) + 1))
            grid.extend(counts, dict.fromkeys([*names, self._plain_model().name]))
            grid.refuse_idle()
        if self.leader.n_classes > first:
            grid.departures.add(MORE_COMPONENTS)
            self._share()
        return grid.counts[-1] > first

    def _challenge(self) -> bool:
        """Try starts around the leader while it moves. Keep them if one is clearly better."""
        grid, holder, margin = self.grid, self.leader, self.margin
        cells, winners = dict(grid.cells), {g: replace(c) for g, c in grid.winners.items()}
        self._converge(holder)
        bar, last = self.leader.rank[0], math.inf
        while self.leader.rank[0] < last - margin:
            last, g = self.leader.rank[0], self.leader.n_classes
            self._try([each for each in (g - 1, g, g + 1) if each in grid.counts])
            self._share()
        if self.leader.rank[0] < bar:
            self._converge(self.leader)
        # Against other cells, the holder counts as converged.
        is_holder = (self.leader.n_classes, self.leader.name) == (holder.n_classes, holder.name)
        if self.leader.rank[0] < (holder.rank[0] if is_holder else bar) - margin:
            grid.departures.add(BETTER_START)
            return True
        grid.cells, grid.winners = cells, winners
        if bar < holder.rank[0] - margin:
            self._converge(self.leader)
            grid.departures.add(BETTER_START)
        return False

    def _try(self, counts: list[int]) -> None:
        """Race new starts for each count, under the leader's model and that count's own best."""
        grid, race, fits = self.grid, self.race, self.grid.fits
        tasks = []
        for g in (g for g in counts if 1 < g <= grid.ceiling):
            mixtures = race.grown(fits[g - 1].mixture) if g - 1 in fits else []
            with suppress(NoFit):
                if g + 1 in fits:
                    mixtures.append(neighbours.merged(fits[g + 1].mixture))
                if g in fits and (g == self.leader.n_classes or g - 1 not in fits):
                    mixtures += race.grown(neighbours.merged(fits[g].mixture))
            for name in dict.fromkeys([self.leader.name, grid.winners.get(g, self.leader).name]):
                model = grid.models[name]
                starts = [race.moments(each, model) for each in mixtures]
                tasks.append((model, starts + race.by_kmeans(g, model)))
        self._enter(tasks)

    def _share(self) -> None:
        """Start the other models from the leader's groups."""
        race, leader = self.race, self.leader
        if leader.n_classes > 1:
            others = [model for name, model in self.grid.models.items() if name != leader.name]
            self._enter([(model, [race.moments(race.leader.mixture, model)]) for model in others])

    def _enter(self, tasks: list[tuple[CovarianceModel, list[Moments]]]) -> None:
        race = self.race
        n_jobs = (
            self.problem.control.n_jobs
            if race.problem.values.size * self.problem.d > _WORTH_THREADS
            else 1
        )
        raced = map_threads(lambda task: race.run(*task), tasks, n_jobs)
        for (model, starts), outcomes in zip(tasks, raced, strict=True):
            outcomes = [self._unless_spurious(each) for each in outcomes]
            if race.is_sample:
                fits = [each for each in outcomes if isinstance(each, Fit)]
                best = max(fits, key=lambda fit: fit.loglik, default=None)
                outcomes = [each for each in outcomes if isinstance(each, NoFit)]
                if best and self._could_win(best):
                    outcomes.append(self._unless_spurious(self._on_all_rows(model, best.mixture)))
            if outcomes:
                self._offer(len(starts[0].centres), model, outcomes)

    def _offer(self, g: int, model: CovarianceModel, outcomes: list[Fit | NoFit]) -> None:
        """A further component must win clearly, and by 1 more for each of its parameters."""
        grid, leader = self.grid, self.leader
        reached = [each.loglik if isinstance(each, Fit) else math.nan for each in outcomes]
        grid.maxima[g, model.name] += reached
        rank, clear = (
            grid.cell(g, model.name, outcomes).rank,
            self.margin + self._component_size(model, g),
        )
        if not (rank and g > leader.n_classes and 0 < leader.rank[0] - rank[0] < clear):
            grid.offer(g, model.name, outcomes)

    def _component_size(self, model: CovarianceModel, g: int) -> int:
        return self.problem.n_parameters(model, g + 1) - self.problem.n_parameters(model, g)

    def _could_win(self, fit: Fit) -> bool:
        """Whether a fit to the race's rows is clearly better there than the leader.

        On a sample, each further parameter of the leader's gains by chance what a row weighs.
        """
        problem, race, g = self.problem, self.race, len(fit.mixture.means)
        leader, held = race.leader.model, len(race.leader.mixture.means)
        fewer = max(0, problem.n_parameters(leader, held) - problem.n_parameters(fit.model, g))
        chance = 2 * fewer * (len(problem.rows) / len(race.problem.rows) - 1)
        gain = problem.bic(fit.model, g, fit.loglik) - problem.bic(leader, held, race.par)
        return gain + chance > self.margin

    def _unless_spurious(self, fit: Fit | NoFit) -> Fit | NoFit:
        """Some start always finds a few rows that lie close by chance."""
        if isinstance(fit, NoFit):
            return fit
        size, held = self._component_size(fit.model, len(fit.mixture.means)), self.race.leader
        least = max(_FEWEST_ROWS, 2 * size / self.problem.d)
        if fit.runs.least_sizes[fit.place] < 0.99 * held.moments.sizes[:-1].min(initial=least):
            return NoFit("a component has too few rows")
        return fit

    def _on_all_rows(
        self, model: CovarianceModel, mixture: Parameters, **settings: float
    ) -> Fit | NoFit:
        control = replace(self.race.control, n_jobs=self.problem.control.n_jobs, **settings)  # type: ignore[arg-type]
        mixture = neighbours.with_width(mixture, width_of(model, self.problem.d))
        start = e_step(self.problem.rows, mixture, control.n_jobs)
        [fit] = self.problem.fit_each([model], start, control)
        if isinstance(fit, Fit):
            fit.start = start
        return fit

    def _converge(self, cell: Cell[Fit]) -> None:
        """R's rule can stop EM on a plateau."""
        control, g = self.problem.control, cell.n_classes
        if cell.fit is None or g < 2 or not cell.fit.converged:
            return
        # Closer than a small part of the margin does not matter.
        tol = min(control.tol, max(_CONVERGED_TOL, control.tol / 100 * self.race.is_sample))
        model = self.problem.maximiser(self.grid.models[cell.name], g)
        steps = min(control.max_iter, _CONVERGING_STEPS)
        fit = self._on_all_rows(model, cell.fit.mixture, tol=tol, max_iter=steps)
        if isinstance(fit, Fit) and fit.loglik > cell.fit.loglik:
            fit.model, fit.start, fit.converged = cell.fit.model, cell.fit.start, True
            fit.n_iter += cell.fit.n_iter
            race = self.race
            self.grid.offer(g, cell.name, [fit])
            race.leader = self.grid.fits[g]  # Its worst rows have not changed.

    def _mend_falls(self) -> None:
        """A model holds its own fit with fewer components, so its likelihood cannot be lower."""
        grid, control = self.grid, self.problem.control
        if control.prior or control.equal_proportions:  # Then it does not.
            return
        for g in sorted(grid.winners):
            name, fits = grid.winners[g].name, grid.fits
            model = grid.models[name]
            nested = [
                fit
                for k, fit in fits.items()
                if 0 < k < g and fit.model.name == self.problem.model_for(model, k).name
            ]
            below = max(nested, key=lambda fit: fit.loglik, default=None)
            if below is None or below.loglik <= fits[g].loglik:
                continue
            for reach in (0.8, 0.0):
                mixture = below.mixture
                while len(mixture.means) < g:
                    mixture = neighbours.split(
                        mixture, int(mixture.proportions[:-1].argmax()), reach
                    )
                fit = self._on_all_rows(self.problem.maximiser(model, g), mixture)
                if isinstance(fit, Fit) and (fit.loglik >= below.loglik or not reach):
                    fit.model = model
                    if grid.cell(g, name, [fit]).rank >= self.leader.rank:
                        grid.offer(g, name, [fit])
                        break

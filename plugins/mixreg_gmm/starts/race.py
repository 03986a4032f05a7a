"""Further starts for one cell: each runs briefly on a sample, and the best go on."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Floats, Ints
from mixreg.data.sampling import sample_rows
from mixreg.mixture.em import NoFit
from mixreg_gmm.em import Fit, e_step, run_each, width_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.problem import Problem
from mixreg_gmm.starts import neighbours
from mixreg_gmm.starts.partitions import by_quick_kmeans, z_scores
from mixreg_gmm.starts.starter import SUBSET_ROWS
from mixreg_gmm.state import Moments, Parameters

_SHORT_STEPS = 10
_CONTINUED = 2
_SAMPLED_ROWS = 4000
_UNLIKELY_ROWS = 100


class Race:
    """The rows on which rivals of the ``leader`` are tried, and the starts that they offer.

    Of a long table these are a weighted sample, and the rows that the leader fits worst: a small
    group that it has missed is among those.
    """

    def __init__(self, problem: Problem, leader: Fit, generator: np.random.Generator) -> None:
        self.leader, self._generator = leader, generator
        self.is_sample = len(problem.rows) > 2 * _SAMPLED_ROWS
        if self.is_sample:
            worst = problem.rows.least_likely(
                leader.mixture, _UNLIKELY_ROWS, problem.control.n_jobs
            )
            others = np.setdiff1d(sample_rows(len(problem.rows), _SAMPLED_ROWS), worst)
            problem = problem.on(others, worst)
        elif problem.rows.in_chunks:
            problem = problem.on(np.arange(len(problem.rows)))
        self.problem = problem
        control = replace(problem.control, n_jobs=1)
        self.control = (problem.ridged(control) if leader.ridged else None) or control
        self._groups: dict[int, list[Ints]] = {}

    @cached_property
    def par(self) -> float:
        """The log-likelihood that the leader reaches on these rows."""
        start = e_step(self.problem.rows, self.leader.mixture)
        if not self.is_sample or not len(start.centres):
            return float(start.scores[0])
        fit = self.briefly(self.problem.maximiser(self.leader.model, len(start.centres)), start)
        return float(start.scores[0] if isinstance(fit, NoFit) else fit.loglik)

    def grown(self, mixture: Parameters) -> list[Parameters]:
        """One more component: at the row that is fitted worst, or from one of the largest two."""
        if not len(mixture.means):
            return []
        [worst] = self.problem.rows.least_likely(mixture, 1)
        starts = []
        with suppress(NoFit):
            starts.append(neighbours.inserted(mixture, self.problem.filled[worst]))
            starts += [
                neighbours.split(mixture, k) for k in np.argsort(-mixture.proportions[:-1])[:2]
            ]
        return starts

    def moments(self, mixture: Parameters, model: CovarianceModel) -> Moments:
        """A start for ``model``, from the posteriors under any model's ``mixture``."""
        width = width_of(model, self.problem.d)
        wide = neighbours.with_width(mixture, max(width, mixture.covariances.shape[2]))
        return e_step(self.problem.rows, wide)

    def by_kmeans(self, g: int, model: CovarianceModel) -> list[Moments]:
        """Starts from k-means: in z-scores, and in the metric of the leader's components."""
        rows, spaces = self._spaces
        if g not in self._groups:
            self._groups[g] = [by_quick_kmeans(each, g, self._generator) for each in spaces]
        width, noise = width_of(model, self.problem.d), self.leader.mixture.proportions[-1]
        starts = [rows.partition_moments(each, np.zeros(g + 1), width) for each in self._groups[g]]
        for start in starts:
            start.sizes[g] = noise * rows.n_observed
        return starts

    def briefly(self, model: CovarianceModel, start: Moments) -> Fit | NoFit:
        """A short run."""
        control = replace(self.control, max_iter=min(_SHORT_STEPS, self.control.max_iter))
        return run_each([model], self.problem.rows, start, control)[0]

    def run(self, model: CovarianceModel, starts: list[Moments]) -> list[Fit | NoFit]:
        """The outcomes of the starts that went on, and of those that failed at once."""
        outcomes: list[Fit | NoFit] = []
        if len(starts) > _CONTINUED:
            short = [self.briefly(model, start) for start in starts]
            outcomes += [each for each in short if isinstance(each, NoFit)]
            alive = sorted(
                (each for each in short if isinstance(each, Fit)), key=lambda f: -f.loglik
            )
            starts = [fit.moments for fit in alive[:_CONTINUED]]
        for start in starts:
            [fit] = self.problem.fit_each([model], start, self.control)
            if isinstance(fit, Fit):
                fit.start = start
            outcomes.append(fit)
        return outcomes

    @cached_property
    def _spaces(self) -> tuple[Strips, list[Floats]]:
        problem, mixture = self.problem, self.leader.mixture
        chosen = sample_rows(len(problem.values), SUBSET_ROWS)
        values = problem.filled[chosen]
        rows = Strips(values, None if problem.weights is None else problem.weights[chosen])
        assert problem.scale is not None
        spaces = [z_scores(problem.scale.for_start(values))]
        if len(mixture.means) and not problem.scale.has_flags:
            whitener = mixture.whiteners[mixture.proportions[:-1].argmax()]
            centred = values - values.mean(axis=0)
            spaces.append(centred @ whitener.T if whitener.shape[1] > 1 else centred * whitener.T)
        return rows, spaces

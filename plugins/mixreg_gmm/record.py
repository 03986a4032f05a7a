"""What a finished search leaves on the estimator, as plain data."""

from contextlib import suppress

import numpy as np
import pandas as pd

from mixreg_gmm.analyses import AnalysedMixture
from mixreg_gmm.cells import Winner
from mixreg_gmm.em import NoFit, full_covariances, m_step
from mixreg_gmm.problem import Problem
from mixreg_gmm.search import Search, tally_maxima
from mixreg_gmm.state import Mixture

_MOST_ZEROS_KEPT = 10**6


class SearchedMixture(AnalysedMixture):
    """Sets the fitted attributes that `Mclust` documents."""

    def _store_search(self, search: Search, winner: Winner, problem: Problem) -> None:
        cells = list(search.cells.values())
        counts = pd.Index(dict.fromkeys(cell.g for cell in cells), name="G")
        models = pd.Index(list(dict.fromkeys(cell.model.name for cell in cells)))
        criteria = np.array([(cell.bic, cell.icl) for cell in cells]).T.reshape(2, len(counts), -1)
        self.bic_table_, self.icl_table_ = (
            pd.DataFrame(c, counts.view(), models.view()) for c in criteria
        )
        self.failures_ = {key: cell.failure for key, cell in search.cells.items() if cell.failure}
        self.best_by_count_ = {
            g: {
                "model": best.fit.model.name,
                "loglik": best.cell.loglik,
                "n_parameters": problem.n_parameters(best.fit.model, g),
                **dict(zip(Mixture._fields[:3], best.fit.mixture, strict=False)),
            }
            for g, best in sorted(search.winners.items())
        }
        self.maxima_ = tally_maxima(winner.cell.maxima, problem.control.tol * problem.n * problem.d)

    def _store_fit(self, winner: Winner, problem: Problem) -> None:
        cell, fit, g = winner.cell, winner.fit, winner.cell.g
        self.model_name_, self.n_components_ = fit.model.name, g
        self.structure_, self.model_description_ = fit.model.structure, fit.model.description
        self.loglik_, self.bic_, self.icl_ = cell.loglik, cell.bic, cell.icl
        self.n_parameters_ = problem.n_parameters(fit.model, g)
        self.n_iter_, self.converged_, self.n_observations_ = fit.n_iter, fit.converged, problem.n
        self.start_moments_, self.ridged_ = tuple(winner.start), fit.ridged
        mixture = fit.mixture
        if problem.as_in_r and winner.r_steps_ahead:
            with suppress(NoFit):
                mixture = m_step(fit.model, fit.moments, problem.control)
        self.weights_, self.means_ = mixture.proportions[:g], mixture.means
        for stale in ("covariances_", "variances_"):
            vars(self).pop(stale, None)
        if self.structure_ == "full" or g * problem.d**2 <= _MOST_ZEROS_KEPT:
            self.covariances_ = full_covariances(mixture)
        else:
            self.variances_ = mixture.covariances[:, :, 0]
        with_noise = problem.noise is not None
        self.noise_weight_ = float(mixture.proportions[g]) if with_noise else None
        self.noise_volume_ = problem.control.noise_volume if with_noise else None

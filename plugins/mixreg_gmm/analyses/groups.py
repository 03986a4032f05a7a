"""The fits behind the test that Gaussian components are the same in several groups."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Ints
from mixreg.mixture.analyses.groups import Fitted, Groups
from mixreg.mixture.em import em
from mixreg.mixture.layout import intervals
from mixreg_gmm.analyses import estimates
from mixreg_gmm.analyses.errors import Supplemented
from mixreg_gmm.analyses.parts import Parts, Shared
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Parameters

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust

_GAIN = 1e-6


class GaussianRefits:
    """The `Refits` of `mixreg.mixture.analyses.groups`."""

    def __init__(self, fit: "Mclust", model: Gaussians, start: Parameters) -> None:
        self.fit, self.model, self.start = fit, model, start
        self.values, self.survey = fit.training_values(), fit._survey()
        self.n_parameters = fit.n_parameters_

    def together(self, groups: Groups) -> Fitted:
        g, members = self.model.n_classes, groups.members
        loglik, parts, point = self._maximum(members)
        near = Supplemented.of(parts, point, self.survey.on(np.concatenate(members)))
        shares = point.shares[:, :g].ravel()
        index = pd.MultiIndex.from_product([groups.names, pd.RangeIndex(1, g + 1, name="class")])
        table = intervals(shares, estimates.errors(near, len(shares)), index, df=self.survey.df)
        size = self.n_parameters + (len(members) - 1) * (g - 1)
        return Fitted(loglik, size, near.design_effects() if near else np.nan, table)

    def alone(self, rows: Ints) -> Fitted:
        loglik, parts, point = self._maximum([rows])
        near = Supplemented.of(parts, point, self.survey.on(rows))
        table = estimates.table(self.fit, self.model, point.components, near)
        return Fitted(loglik, self.n_parameters, near.design_effects() if near else np.nan, table)

    def _maximum(self, members: list[Ints]) -> tuple[float, Parts, Shared]:
        rows = [Strips(self.values[at], self.survey.weights[at]) for at in members]
        parts: Any = Parts(self.model, rows)
        start: Any = Shared(self.start, np.tile(self.start.proportions, (len(rows), 1)))
        most = self.model.control.max_iter
        found: Any = em(parts, start, most, lambda old, new: new.loglik - old.loglik < _GAIN)[1]
        return found.loglik, parts, found.point

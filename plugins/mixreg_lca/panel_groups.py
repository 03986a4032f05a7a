"""Several groups in a latent transition model."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.inference.wald import standard_errors
from mixreg.mixture.analyses.groups import ClassRefits, Fitted, Groups
from mixreg.mixture.errors.information import differences
from mixreg.mixture.estimators.fitted import label_index
from mixreg.mixture.layout import intervals
from mixreg_lca.panel_estimates import labels

if TYPE_CHECKING:
    from mixreg_lca.latent_transition import LatentTransition


class ChainRefits(ClassRefits):
    """Each group has its own first shares and transitions, whether or not the items differ."""

    fit: "LatentTransition"
    transitions: pd.DataFrame | None = None
    """Each group's, once the groups have been fitted `together`."""

    def __init__(self, fit: "LatentTransition") -> None:
        super().__init__(fit)
        # The fit's mean transitions differ between steps even if its coefficients do not.
        self.model = replace(self.model, equal_transitions=bool(fit.equal_transitions))
        self.start = self.start[: len(self.model.layout.free)]
        self.index = label_index(labels(fit, fit._steps(fit.equal_transitions)))

    def together(self, groups: Groups) -> Fitted:
        fit, used = self.fit, np.flatnonzero(groups.codes >= 0)
        rows = self.model.rows.take(used).with_design(groups.design(self.model.weights))
        moves = np.tile(rows.design, (len(rows.moves), 1, 1))
        model = self.model.on(replace(rows, moves=moves))
        loglik, near = self._maximum(model, model.with_terms(self.start), used)
        firsts = np.unique(groups.codes[used], return_index=True)[1]
        chains = [model.on(model.rows.take(first[None])) for first in firsts]

        def table(values: Callable[[Floats], Floats], levels: dict[str, Any]) -> pd.DataFrame:
            slopes = differences(model, values, near.point, near.information)
            errors = standard_errors(slopes.T @ near.covariance @ slopes)
            index = pd.MultiIndex.from_product([*levels.values()], names=[*levels])
            return intervals(values(near.point), errors, index, df=fit.survey_df_)

        classes, steps = fit._class_numbers(), fit._steps(model.equal_transitions)
        self.transitions = table(
            lambda point: np.ravel([own.chain(point)[1][: len(steps)] for own in chains]),
            {"group": groups.names, "waves": steps, "from": classes, "to": classes},
        )
        shares = table(
            lambda point: np.ravel([own.prevalences(point) for own in chains]),
            {"group": groups.names, "wave": fit.waves_, "class": classes},
        )
        return Fitted(loglik, model.n_parameters, near.design_effects(), shares)

"""Whether a Gaussian mixture's components are the same in several groups."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.inference.survey import Survey
from mixreg.mixture.em import NoFit
from mixreg.mixture.groups import Fitted, Groups, keep_test
from mixreg_gmm.analyses.errors import Linearised
from mixreg_gmm.em import mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Parameters

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust

_GAIN = 1e-6


def compare(fit: "Mclust", model: Gaussians, start: Parameters, groups: Groups) -> list[str]:
    """Keep the results by group, as `mixreg.mixture.groups.compare` does. Returns the notes."""
    values, survey, size = fit.training_values(), fit._survey(), fit.n_parameters_
    if notes := groups.obstacles(g := model.n_classes, size, survey.weights):
        return notes
    parts = [replace(model, rows=Strips(values[at], survey.weights[at])) for at in groups.members]

    def effects(model: Gaussians, point: Parameters, rows: Ints) -> float:
        near = Linearised.of(model, point, len(rows)) if survey.sampling else None
        return np.nan if near is None else _design_effects(near, survey.on(rows))

    try:
        loglik, _, shares = _shared_maximum(parts, start)
        alone = [_shared_maximum([part], start) for part in parts]
    except NoFit as failure:
        return [f"The groups were not compared, as one has no fit of its own: {failure}."]
    each = [
        Fitted(own, size, effects(part, point, rows))
        for part, rows, (own, point, _) in zip(parts, groups.members, alone, strict=True)
    ]
    # The further shares are taken to have the mean design effect of the others.
    n_equal, pooled = size + (len(parts) - 1) * (g - 1), np.flatnonzero(survey.weights)
    free, most = sum(own.effects for own in each), effects(model, start, pooled)
    most += (free - most) * (g - 1) / size
    keep_test(fit, Fitted(loglik, n_equal, most), each, survey)
    labels = model.labels(list(map(str, fit.data_.columns))).set_names(
        ["parameter", "class", "variable"]
    )
    estimates = [pd.Series(model.reported(point), labels, name="estimate") for _, point, _ in alone]
    fit.group_estimates_ = pd.concat(estimates, keys=groups.names).reset_index()
    index = pd.MultiIndex.from_product([groups.names, range(1, g + 1)], names=["group", "class"])
    fit.group_shares_ = pd.DataFrame({"share": np.array(shares)[:, :g].ravel()}, index)
    return []


def _design_effects(near: Linearised, survey: Survey) -> float:
    return float((near.covariance * survey.covariance(near.scores(near.model.rows))).sum())


def _shared_maximum(
    parts: list[Gaussians], point: Parameters
) -> tuple[float, Parameters, list[Floats]]:
    """EM for components that the parts share, each part in its own proportions."""
    shares: list[Floats] = [point.proportions] * len(parts)
    before = -np.inf
    for _ in range(parts[0].control.max_iter):
        steps = [
            part.e_step(mixture_of(own, point.means, point.covariances, np.inf))
            for part, own in zip(parts, shares, strict=True)
        ]
        if (loglik := sum(own for own, _ in steps)) - before < _GAIN:
            break
        moments = [own for _, own in steps]
        totals: dict[str, Any] = {
            name: sum(getattr(own, name) for own in moments)
            for name in ("sizes", "sums", "products")
        }
        shares, before = [own.sizes / own.sizes.sum() for own in moments], loglik
        point = parts[0].m_step(moments[0]._replace(**totals))
    return loglik, point, shares

"""A Gaussian mixture's estimates, as the table that every mixture has."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.inference.wald import standard_errors
from mixreg.mixture import layout
from mixreg.mixture.errors.linearised import Linearised
from mixreg_gmm.model import Gaussians
from mixreg_gmm.state import Parameters

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust


def errors(near: Linearised | None, count: int) -> Floats:
    """The standard errors of ``count`` estimates; NaN if they are not known."""
    return np.full(count, np.nan) if near is None else standard_errors(near.of_estimates())


def table(
    fit: "Mclust", model: Gaussians, point: Parameters, near: Linearised | None
) -> pd.DataFrame:
    """By class, variable and parameter: the estimate, its error and its 95% interval."""
    values, index = model.reported(point), labels(fit, model)
    kinds = index.get_level_values("parameter")
    sets = np.select([kinds == "share", kinds == "variance"], [0, layout.POSITIVE], layout.REAL)
    return layout.intervals(values, errors(near, len(values)), index, sets, fit.survey_df_)


def labels(fit: "Mclust", model: Gaussians) -> pd.MultiIndex:
    """`Gaussians.labels`, in the words of ``estimates_``."""
    found = model.labels(list(map(str, fit.data_.columns))).to_frame(index=False)
    found["parameter"] = found["parameter"].replace("proportion", "share")
    names = ["class", "variable", "parameter"]
    return pd.MultiIndex.from_frame(found[["cluster", "variables", "parameter"]], names=names)

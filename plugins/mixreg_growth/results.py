"""A growth fit in the table's own units: estimates, mean curves, and the summary."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.arrays import Floats
from mixreg.inference.wald import standard_errors
from mixreg.mixture.errors import information
from mixreg.mixture.estimators import summaries
from mixreg.mixture.layout import POSITIVE, REAL, intervals
from mixreg_growth.curves import OfCurves
from mixreg_growth.discrete import Discrete
from mixreg_growth.normal import Normal

if TYPE_CHECKING:
    from mixreg_growth.base import PanelMixture
    from mixreg_growth.estimator import GrowthMixture

_MUTHEN_SHEDDEN = (
    "Muthén, B. and Shedden, K. (1999). Finite mixture modeling with mixture outcomes using the "
    "EM algorithm. Biometrics 55, 463-469."
)
_NAGIN = (
    "Nagin, D. S. (1999). Analyzing developmental trajectories: a semiparametric, group-based "
    "approach. Psychological Methods 4, 139-157."
)
_SCALES = {"normal": "mean", "poisson": "log of the Poisson rate", "binomial": "log-odds"}
_EFFECTS = "no random effects", "a random intercept", "a random intercept and slope"


def precision(
    model: OfCurves, point: Floats, found: information.Uncertainty | None
) -> tuple[Floats, Floats]:
    """The errors of the reported parameters, by the delta method; and the covariance of each
    class's polynomial, in the block's own terms."""
    curves, params = model.curves, model.params(point)
    p, places = curves.n_terms, np.arange(params.size).reshape(params.shape)
    if found is None:
        return np.full(params.shape, np.nan), np.full((len(params), p, p), np.nan)

    steps, free = curves.steps(params), model.layout.free[places]
    near = curves.moved(params[:, None], np.multiply.outer([1, -1], np.diag(steps))[:, None])
    above, below = curves.reported(near.reshape(-1, len(steps))).reshape(near.shape)
    slopes = (above - below) / (2 * steps[:, None])
    covariances = found.covariance[free[:, :, None], free[:, None]]
    if isinstance(curves, Discrete):
        covariances = curves.whitening @ covariances @ curves.whitening.T
    errors = np.array([*map(standard_errors, slopes.mT @ covariances @ slopes)])
    unknown = np.isnan(found.errors[places])
    if isinstance(curves, Normal):
        unknown[:, curves.effects] = unknown[:, curves.effects].any(axis=1, keepdims=True)
    unknown |= curves.at_bound(params)
    unknown[:, :p] = unknown[:, :p].any(axis=1, keepdims=True)
    covariances = covariances[:, :p, :p]
    return np.where(unknown, np.nan, errors), np.where(unknown[:, :1, None], np.nan, covariances)


def in_own_units(
    table: pd.DataFrame, fit: "PanelMixture", params: Floats, errors: Floats
) -> pd.DataFrame:
    """Rewrite the first rows of a table of estimates, which are the block's own parameters.

    A variance's interval is symmetric in its logarithm.
    """
    curves = fit._curves()
    values = curves.reported(params)
    if isinstance(curves, Normal):
        values[curves.at_bound(params)] = 0
    is_variance = [" variance" in name for _, name in curves.names]
    sets = np.tile(np.where(is_variance, POSITIVE, REAL), len(params))
    index = pd.RangeIndex(params.size)
    own = intervals(values.ravel(), errors[: params.size], index, sets, fit.survey_df_)
    table.iloc[: len(own), table.columns.get_indexer(own.columns)] = own.to_numpy()
    return table


def trajectories(fit: "GrowthMixture", times: Floats) -> pd.DataFrame:
    """Intervals are symmetric in the polynomial, so they keep to the outcome's range."""
    curves = fit._curves()
    powers = curves.time.powers(times, curves.n_terms)
    centres = fit._params()[:, : curves.n_terms] @ powers
    errors = np.sqrt(np.maximum((fit.curve_covariances_ @ powers * powers).sum(axis=1), 0))
    index = pd.MultiIndex.from_product([fit._class_numbers(), times], names=["class", "time"])
    table = intervals(centres.ravel(), errors.ravel(), index, REAL, fit.survey_df_)
    means = curves.mean(table[["estimate", "lower", "upper"]].to_numpy())
    return pd.DataFrame(means, index, ["mean", "lower", "upper"]).reset_index()


def summary(fit: "GrowthMixture", summary: Summary) -> Summary:
    """Fill in the summary that any clusterer has."""
    curves = fit._curves()
    name, source, citation = (
        ("growth mixture model", "Muthén and Shedden 1999", _MUTHEN_SHEDDEN)
        if curves.n_random
        else ("latent class growth analysis", "Nagin 1999", _NAGIN)
    )
    summary.title, summary.references = name.capitalize(), [citation]
    summary.facts |= {"People": len(fit.names_), "Measurements fitted": fit.n_measurements_}
    if fit.answers_ is not None:
        summary.facts["Success"] = str(fit.answers_[1])
    if fit.long_columns_ is None:
        pairs = zip(fit.data_.columns, fit.row_times_, strict=True)
        summary.facts["Times"] = ", ".join(f"{column} = {time:.12g}" for column, time in pairs)
    else:
        span = f"from {fit.times_[0]:.6g} to {fit.times_[-1]:.6g}"
        summary.facts["Time"] = f"{fit.long_columns_['time']}, {span}"
    summary.methods = (
        f"A {name} ({source}) was fitted by maximum likelihood. In each class, the "
        f"{_SCALES[fit._family()]} was a polynomial of degree {curves.n_terms - 1} in time, with "
        f"{_EFFECTS[curves.n_random]}."
    )
    if isinstance(curves, Normal):
        across = {True: "was equal across classes", False: "differed between classes"}
        if curves.n_random:
            summary.methods += f" The random effects' covariance {across[curves.equal_random]}."
        over = "free at each wave" if fit.residual_by_wave else "constant over time"
        summary.methods += (
            f" The residual variance {across[curves.equal_residuals]}, and was {over}."
        )
    summaries.add_search(fit, summary, "people", "measurements", "the observed information")
    summaries.add_shares(fit, summary, fit.people())
    own = fit.estimates_.iloc[: fit._params().size].drop(columns="variable")
    summary.tables["Estimates"] = summaries.short(own.set_index(["class", "parameter"]))
    summaries.add_related(fit, summary)
    summary.uncut = list(summary.tables)
    return summary

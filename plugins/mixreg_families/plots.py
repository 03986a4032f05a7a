"""The plots of a `Mixture` and a `LatentProfile`."""

from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.mixture.estimators.plots import draw_estimates
from mixreg.plots.contenders import show_contenders
from mixreg.plots.scatter import chosen_columns
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal
from mixreg_families.describe import ordinal_chances
from mixreg_families.estimator import Mixture
from mixreg_families.latent_profile import LatentProfile

MOST_COLUMNS = 30
_LINES = ("-", "--", "-.", ":")


def estimates(fit: Mixture, figure: Figure, columns: Any = None) -> None:
    """A panel for each column, and in it a row for each class: an estimate with its 95% interval,
    or a bar of probabilities. Spreads are drawn only for ``columns`` that are named."""
    table = fit.estimates_.iloc[: len(fit.parameter_errors_) - fit.n_components_]
    if len(chances := ordinal_chances(fit)):
        table = pd.concat([table[~table["variable"].isin(chances["variable"])], chances])
    draw_estimates(figure, table, fit.data_.columns, columns, fit.weights_)


def profiles(
    fit: LatentProfile, figure: Figure, columns: Any = None, standardize: bool | None = None
) -> None:
    """A line through each profile's means, with 95% intervals.

    They are z-scores if ``standardize`` is true. By default they are unless the columns seem to
    share a scale.
    """
    places = chosen_columns(figure, fit.data_.columns, columns, MOST_COLUMNS)
    table = fit.estimates_
    table = table.loc[table["parameter"] == "mean", ["estimate", "lower", "upper"]]
    values = table.to_numpy().reshape(fit.n_components_, -1, 3)[:, places]
    centre = fit.weights_ @ (means := values[..., 0])
    spread = np.sqrt(fit.weights_ @ (fit.variances_[:, places] + (means - centre) ** 2))
    if standardize is None:
        standardize = max(spread.max(), np.ptp(centre)) > 2.5 * spread.min()
    figure.set_size_inches(min(12, max(6.5, 2.5 + 0.7 * len(places))), 4.2)
    axes = figure.subplots()
    if standardize:
        values = (values - centre[:, None]) / spread[:, None]
        axes.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    for k, (mean, lower, upper) in enumerate(values.transpose(0, 2, 1)):
        axes.errorbar(
            np.arange(len(places)) + 0.2 * ((k + 0.5) / len(values) - 0.5),
            mean,
            (mean - lower, upper - mean),
            color=cluster_colour(k + 1),
            marker=cluster_marker(k + 1),
            linestyle=_LINES[k % len(_LINES)],
            elinewidth=1,
            capsize=2.5,
            label=f"{cluster_label(k + 1)} ({fit.weights_[k]:.1%})",
        )
    names = [literal(name, 24) for name in fit.data_.columns[places]]
    slanted = len(names) * max(map(len, names)) > 8 * figure.get_figwidth()
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **(slant if slanted else {}))
    axes.set_xlim(-0.4, len(names) - 0.6)
    axes.set_ylabel(f"Mean{' z-score' if standardize else ''}, with 95% interval")
    figure.legend(title="Profile", loc="outside right center", ncols=1 + len(values) // 12)


def enumeration(fit: LatentProfile, figure: Figure) -> None:
    """Each model's BIC against the number of profiles."""
    axes, models = figure.subplots(), fit.enumeration_["BIC"].groupby(level=[0, 1], sort=False)
    for number, (pair, bics) in enumerate(models, 1):
        style: dict[str, Any] = {"marker": cluster_marker(number), "color": cluster_colour(number)}
        axes.plot(bics.droplevel([0, 1]), label="{}, {}".format(*cast(Any, pair)), **style)
    axes.plot(fit.n_components_, fit.bic_, "ko", markersize=14, fillstyle="none", label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Profiles", ylabel="BIC (lower is better)")
    axes.legend(title="Variances, covariances")
    show_contenders(axes, fit.enumeration_["BIC"], higher_is_better=False)

"""Pictures of how a mixture was found: the criterion over the grid."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.plots.contenders import show_contenders
from mixreg.plots.style import cluster_colour, cluster_marker, literal
from mixreg_gmm.estimator import Mclust


def draw_bic(fit: Mclust, figure: Figure, zoom: bool = True) -> None:
    """A curve of BIC for each model, with the best cell ringed. ``zoom`` shows the contenders."""
    _draw_criterion(figure, fit.bic_table_, "BIC", zoom)


def draw_icl(fit: Mclust, figure: Figure, zoom: bool = True) -> None:
    """`draw_bic`, for ICL."""
    _draw_criterion(figure, fit.icl_table_, "ICL", zoom)


def _draw_criterion(figure: Figure, table: pd.DataFrame, name: str, zoom: bool) -> None:
    axes = figure.subplots()
    for number, (model, curve) in enumerate(table.items(), start=1):
        axes.plot(
            curve,
            color=cluster_colour(number),
            marker=cluster_marker(number),
            markersize=5,
            linewidth=1.2,
            linestyle="--" if "I" in str(model) else "-",
            label=literal(model),
        )
    best = table.max(axis=1)
    axes.plot(best.nlargest(1), "o", markersize=14, color="#222222", fillstyle="none")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="number of components", ylabel=f"{name} (higher is better)")
    floor = show_contenders(axes, table, higher_is_better=True) if zoom else -np.inf
    peaks = table.max().reset_index(drop=True).sort_values(ascending=False, kind="stable")
    leaders = [axes.lines[place] for place in peaks.index[peaks >= floor]]
    labels = [line.get_label() for line in leaders]
    figure.legend(leaders, labels, loc="outside right upper", title="Model,\nbest first")

"""The criteria of a search, and the classes' estimates."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.mixture.classes import ClassMixture
from mixreg.plots.contenders import show_contenders
from mixreg.plots.scatter import chosen_columns
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal

MOST_COLUMNS = 12
_PANELS_IN_A_ROW = 4
_PROBABILITY = r"(?s)^P\(.*?( \| .*)?\)[^)]*$"  # Each condition has its own panel.
_SPREAD = re.compile("variance|dispersion|shape|scale|^df")


def criteria(fit: ClassMixture, figure: Figure) -> None:
    """The information criteria against the number of classes."""
    axes, table = figure.subplots(), fit.criteria_
    for number, name in enumerate(["BIC", "SABIC", "CAIC", "AIC"], 1):
        axes.plot(
            table[name], marker=cluster_marker(number), color=cluster_colour(number), label=name
        )
    axes.axvline(fit.n_components_, color="0.6", linestyle=":", label="chosen", zorder=0)
    if len(unidentified := table.loc[~table["identified"], "BIC"]):
        axes.plot(unidentified, "kx", markersize=12, label="not identified")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Classes", ylabel="Criterion (lower is better)")
    axes.legend()
    show_contenders(axes, table["BIC"], higher_is_better=False)


def profiles(fit: ClassMixture, figure: Figure, columns: Any = None) -> None:
    """Each class's estimates with 95% intervals. A column's probabilities share a panel.

    Spreads, and what all classes share, are drawn only for ``columns`` that are named.
    """
    draw_estimates(figure, fit.estimates_, fit.data_.columns, columns)


def draw_estimates(figure: Figure, every: pd.DataFrame, names: pd.Index, columns: Any) -> None:
    """`profiles`, for the ``columns`` among ``names`` in a table of estimates."""
    names = names[chosen_columns(figure, names, columns, MOST_COLUMNS)]
    n_classes, panels = int(every["class"].max()), []
    for name in names:
        own = every[[variable == name for variable in every["variable"]]]
        kinds = own["parameter"].str.replace(_PROBABILITY, r"probability\1", regex=True)
        for place, (kind, table) in enumerate(own.groupby(kinds, sort=False)):
            differs = table["estimate"].nunique() > 1 and not _SPREAD.search(str(kind))
            if columns is not None or place == 0 or differs:
                panels.append((name, kind, table))
    n_rows, n_columns = -(-len(panels) // _PANELS_IN_A_ROW), min(len(panels), _PANELS_IN_A_ROW)
    figure.set_size_inches(1.4 + 2.1 * n_columns, min(40, 0.6 + 2.0 * n_rows))
    for place, (name, kind, table) in enumerate(panels, 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        for number, (_, own) in enumerate(table.groupby("class"), 1):
            x = np.arange(len(own)) + 0.7 * (number - 0.5) / n_classes - 0.35
            colour, label = cluster_colour(number), cluster_label(number) if place == 1 else None
            axes.vlines(x, own["lower"], own["upper"], color=colour)
            axes.plot(x, own["estimate"], cluster_marker(number), color=colour, label=label)
        answers = own["parameter"][own["parameter"].str.startswith("P(")].str[2:-1]
        ticks = [literal(each.partition(" | ")[0], 12) for each in answers]
        slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(ticks)), ticks, **slant if len(ticks) > 4 else {})
        kind = str(kind).replace("probability | ", "if ")
        axes.set(xlim=(-0.5, len(own) - 0.5), ylabel=literal(kind, 28))
        axes.set_title(literal(name, 24), fontsize="medium")
    figure.legend(title="Class", loc="outside right center", ncols=1 + n_classes // 12)

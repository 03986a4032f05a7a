"""The criteria of a search, and the classes' estimates."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.mixture.classes import ClassMixture
from mixreg.plots.contenders import show_contenders
from mixreg.plots.scatter import chosen_columns
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal

MOST_COLUMNS = 12
_PANELS_IN_A_ROW, _MOST_IN_A_KEY = 4, 12
_PROBABILITY = r"(?s)^P\(.*?( \| .*)?\)[^)]*$"  # Each condition has its own panel.
_SPREAD = re.compile("variance|dispersion|shape|scale|^df|^step")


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


def draw_estimates(
    figure: Figure, every: pd.DataFrame, names: pd.Index, columns: Any, shares: Any = ()
) -> None:
    """For each of the ``columns`` among ``names``, a panel of a table of estimates, by class."""
    panels = []
    for name in names[chosen_columns(figure, names, columns, MOST_COLUMNS)]:
        own = every[[variable == name for variable in every["variable"]]]
        kinds = own["parameter"].str.replace(_PROBABILITY, r"probability\1", regex=True)
        found = [(name, str(kind), table) for kind, table in own.groupby(kinds, sort=False)]
        centres = [each for each in found if columns is not None or not _SPREAD.search(each[1])]
        panels += centres or found
    classes = range(1, int(every["class"].max()) + 1)
    # The bars come last and together, as they need room for their keys.
    panels.sort(key=lambda panel: _has_many(panel[2]))
    n_rows = -(-len(panels) // _PANELS_IN_A_ROW)
    n_columns = -(-len(panels) // n_rows)
    figure.set_size_inches(1 + 2 * n_columns, min(40, 0.3 + n_rows * (1.2 + 0.19 * len(classes))))
    labels = [
        cluster_label(k) + (f" ({shares[k - 1]:.0%})" if len(shares) else "") for k in classes
    ]
    for place, (name, kind, table) in enumerate(panels):
        axes = figure.add_subplot(n_rows, n_columns, place + 1)
        (_bars if _has_many(table) else _points)(axes, table)
        condition = kind.partition(" | ")[2] if _has_many(table) else ""
        title = literal(name, 24) + (f"\nif {literal(condition, 24)}" if condition else "")
        axes.set_title(title, fontsize="medium", fontweight="bold", pad=2)
        axes.set_yticks(classes, labels)
        axes.set(ylim=(len(classes) + 0.6, 0.4), ylabel="" if place % n_columns else "Class")
        axes.tick_params(labelsize="small", left=False, labelleft=not place % n_columns)


def _has_many(table: pd.DataFrame) -> bool:
    """Whether it holds the probabilities of more than two categories."""
    return table["parameter"].nunique() > 2


def _points(axes: Axes, table: pd.DataFrame) -> None:
    """Of two probabilities, the second is drawn."""
    name = table["parameter"].iloc[-1]
    table = table[table["parameter"] == name]
    values = table[["estimate", "lower", "upper"]].to_numpy()
    if name == "mean of log":
        name, values = "geometric mean", np.exp(values)
    for k, (estimate, lower, upper) in zip(table["class"], values, strict=True):
        axes.plot([lower, upper], [k, k], color=cluster_colour(k))
        axes.plot(estimate, k, cluster_marker(k), color=cluster_colour(k), markersize=5)
    axes.set_xlabel(literal(name, 30), fontsize="small")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="0.92")
    if name.startswith("P("):
        axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])


def _bars(axes: Axes, table: pd.DataFrame) -> None:
    """The categories in their order, from light to dark."""
    categories, left = table.groupby("parameter", sort=False), np.zeros(table["class"].nunique())
    colours = colormaps["cividis_r"](np.linspace(0, 1, len(categories)))
    bars, names = [], []
    for (name, own), colour in zip(categories, colours, strict=True):
        style: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.5}
        bars.append(axes.barh(own["class"], own["estimate"], left=left, **style))
        names.append(literal(str(name)[2:-1].partition(" | ")[0], 16))
        left = left + own["estimate"].to_numpy()
    axes.set(xlim=(0, 1), xticks=[])
    axes.spines[:].set_visible(False)
    if len(names) > _MOST_IN_A_KEY:
        axes.set_xlabel(f"{names[0]} to {names[-1]}", fontsize="small")
        return
    key: dict[str, Any] = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.7}
    key |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 0}
    n_across = max(2, 28 // (4 + max(map(len, names))))
    axes.legend(bars, names, ncols=n_across, fontsize="x-small", **key)

"""The classes' mean trajectories."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mixreg.data.sampling import sample_rows
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal
from mixreg.settings import whole_number
from mixreg_growth.estimator import GrowthMixture


def trajectories(fit: GrowthMixture, figure: Figure, n_people: int = 100) -> None:
    """Each class's mean with a 95% band, over the measurements of ``n_people`` at random."""
    axes, caption = figure.subplots(), "Bands are pointwise 95% intervals of the mean."
    if whole_number("n_people", n_people, 0):
        caption += _draw_people(fit, axes, n_people)
    grid = np.linspace(fit.times_[0], fit.times_[-1], 101)
    table = fit.trajectories(grid)
    for number, share in enumerate(fit.weights_, 1):
        own, colour = table[table["class"] == number], cluster_colour(number)
        axes.fill_between(grid, own["lower"], own["upper"], color=colour, alpha=0.3, lw=0, zorder=3)
        style: dict[str, Any] = {
            "marker": cluster_marker(number),
            "markevery": 25,
            "markeredgecolor": "white",
        }
        axes.plot(
            grid,
            own["mean"],
            color=colour,
            lw=2.2,
            zorder=4,
            label=f"{cluster_label(number)} ({share:.0%})",
            **style,
        )
    time = "Time" if fit.long_columns_ is None else fit.long_columns_["time"]
    outcome = fit._variable()
    if fit._family() == "binomial":
        outcome = f"share with {outcome} = {(fit.answers_ or [0, 1])[1]}"
    axes.set(xlabel=literal(time), ylabel=literal(outcome))
    figure.legend(title="Class", loc="outside right center", ncols=1 + fit.n_components_ // 16)
    figure.supxlabel(caption, fontsize="small")


def _draw_people(fit: GrowthMixture, axes: Axes, n_people: int) -> str:
    """Returns what the caption says of them. Answers of 0 and 1 are shown by their shares."""
    every, classes = fit._panel().visits(), fit.posteriors_.argmax(axis=1) + 1
    if fit._family() == "binomial":
        nearest = np.searchsorted((fit.times_[1:] + fit.times_[:-1]) / 2, every.times)
        for number, z in enumerate(fit.posteriors_.T * fit.row_weights_, 1):
            parts = 1, every.times, every.values
            sums = np.array([np.bincount(nearest, z[every.people] * each) for each in parts])
            sizes, times, values = sums[:, sums[0] > 0]
            axes.plot(times / sizes, values / sizes, "x", color=cluster_colour(number), zorder=5)
        return " Crosses are the observed shares."
    measured = np.flatnonzero(every.counts)
    chosen = measured[sample_rows(len(measured), n_people)]
    visits, colours = every[chosen], [cluster_colour(number) for number in classes[chosen]]
    points = np.column_stack([visits.times, visits.values])[
        np.lexsort((visits.times, visits.people))
    ]
    lines = np.split(points, visits.counts.cumsum()[:-1])
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.6, alpha=0.3))
    axes.scatter(
        points[:, 0],
        points[:, 1],
        s=4,
        c=np.repeat(colours, visits.counts),
        alpha=0.4,
        linewidths=0,
    )
    return f" Thin lines are {len(chosen):,} of {len(measured):,} people."

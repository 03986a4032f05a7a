"""What the clusters are like: box plots, shares and profiles."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import cbook, colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mixreg.assessment.estimators import numbers_of
from mixreg.plots.scatter import chosen_columns, cluster_legend
from mixreg.plots.style import cluster_colour, cluster_label, cluster_marker, literal, rows_to_draw
from mixreg.tables.source import as_text

if TYPE_CHECKING:
    from mixreg.assessment.overview import Assessment

MOST_BOXES = 12
MOST_IN_PROFILE = 30
MOST_CLUSTERS = 20
MOST_ANSWERS = 8
BOX_ROWS = 20_000


def draw_boxes(result: "Assessment", figure: Figure, columns: Any = None) -> None:
    """A panel for each measurement in its own units, with a box for each cluster."""
    assert result.profiles is not None
    offered = result.profiles.measured if columns is None else result.profiles.means.index
    names, clusters = _shown(result, figure, offered, columns, MOST_BOXES)
    rows = rows_to_draw(figure, len(result.data), BOX_ROWS)
    numbers = numbers_of(result.clusters.iloc[rows])
    drawn = result.data[names].iloc[rows]
    across = min(len(names), 3 if len(names) in (5, 6, 9) else 4)
    for name, axes in _panels(result, figure, names, clusters, across, 1.9):
        values = drawn[name].to_numpy(np.float64, na_value=np.nan)
        boxes, lines, colours = [], [], []
        for y, number in enumerate(clusters):
            if not len(members := values[(numbers == number) & ~np.isnan(values)]):
                continue
            box = cbook.boxplot_stats(members)[0]
            top, bottom, low, high = y - 0.32, y + 0.32, box["q1"], box["q3"]
            boxes.append([(low, top), (low, bottom), (high, bottom), (high, top)])
            colours.append(cluster_colour(number))
            lines.append([(box["med"], top), (box["med"], bottom)])
            lines += [[(box["whislo"], y), (low, y)], [(high, y), (box["whishi"], y)]]
            # A box of no length would not show its colour.
            beyond = np.unique([*box["fliers"], low] if low == high else box["fliers"])
            beyond = beyond[np.linspace(0, len(beyond) - 1, min(len(beyond), 40)).astype(int)]
            axes.plot(beyond, [y] * len(beyond), ".", color=colours[-1], markersize=4)
        axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="#222", alpha=0.8))
        axes.add_collection(LineCollection(lines, colors="#222", linewidths=1.1))
        axes.autoscale_view()
        axes.locator_params(axis="x", nbins=3)


def draw_shares(result: "Assessment", figure: Figure, columns: Any = None) -> None:
    """A panel for each column of categories, with a bar for each cluster split among them."""
    assert result.profiles is not None
    every = result.profiles.shares
    names, clusters = _shown(result, figure, every.index.unique(0), columns, MOST_BOXES)
    for name, axes in _panels(result, figure, names, clusters, min(len(names), 2), 4):
        table = every[every.index.get_level_values(0) == name].droplevel(0)[clusters].fillna(0)
        if len(table) > MOST_ANSWERS:
            common = table.index.isin(table.sum(axis=1).nlargest(MOST_ANSWERS - 1).index)
            table = pd.concat([table[common], table[~common].sum().to_frame("(others)").T])
        shades = colormaps["Blues"](np.linspace(0.15, 0.9, len(table)))
        lefts, bars = (table.cumsum() - table).to_numpy(), []
        for shares, left, shade in zip(table.to_numpy(), lefts, shades, strict=True):
            bars.append(axes.barh(range(len(clusters)), shares, 0.8, left, color=shade, ec="white"))
            labels = [f"{share:.0%}" if share > 0.12 else "" for share in shares]
            ink = "white" if shade[:3].mean() < 0.6 else "black"
            axes.bar_label(bars[-1], labels, label_type="center", color=ink, fontsize="x-small")
        answers = [literal(as_text(answer), 18) for answer in table.index]
        beside: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "labelspacing": 0.1}
        axes.legend(bars, answers, fontsize="small", handlelength=1, **beside)
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def _panels(
    result: "Assessment",
    figure: Figure,
    names: list[Any],
    clusters: list[int],
    across: int,
    inches: float,
) -> Iterator[tuple[Any, Axes]]:
    """For each variable, axes with a line for each cluster."""
    down, labels = -(-len(names) // across), [cluster_label(number) for number in clusters]
    lines = [label.split("\n") for label in labels]
    width = max(inches * across, 4) + 0.6 + 0.08 * max(len(line) for own in lines for line in own)
    height = 0.8 + (0.06 + 0.18 * max(map(len, lines))) * len(clusters)
    figure.set_size_inches(width, down * max(1.6, height) + 0.3)
    for place, name in enumerate(names):
        axes = figure.add_subplot(down, across, place + 1)
        axes.set_yticks(range(len(clusters)), labels)
        axes.tick_params(labelleft=place % across == 0)
        axes.set(ylim=(len(clusters) - 0.4, -0.6), ylabel="" if place % across else result.noun)
        axes.set_title(literal(name, int(12 * inches)), fontsize="medium")
        yield name, axes


def draw_profile(result: "Assessment", figure: Figure, columns: Any = None) -> None:
    """A line for each cluster through its means as z-scores: a mixture's own, with intervals."""
    assert result.profiles is not None
    names, clusters = _shown(result, figure, result.profiles.means.index, columns, MOST_IN_PROFILE)
    data, places = result.data[names], np.arange(len(names))
    centre, spread = data.mean().to_numpy(), data.std().to_numpy()
    model = None if result.model_means is None else result.model_means(data)
    figure.set_size_inches(7, max(3, 0.26 * len(names) + 1.2))
    axes = figure.subplots()
    axes.axvline(0, color="#999999", linewidth=0.8)
    for rank, number in enumerate(clusters):
        colour, heights = cluster_colour(number), places + 0.0
        means: Any = result.profiles.means.loc[names, number].to_numpy()
        if model is not None and number:
            means, low, high = model.xs(number).to_numpy().T
            heights += 0.4 * ((rank + 0.5) / len(clusters) - 0.5)  # So that intervals do not meet.
            axes.hlines(heights, (low - centre) / spread, (high - centre) / spread, color=colour)
        axes.plot((means - centre) / spread, heights, color=colour, marker=cluster_marker(number))
    axes.set_yticks(range(len(names)), [literal(name, 30) for name in names])
    axes.invert_yaxis()
    what = "Cluster mean" if model is None else "Model's mean"
    what += " with 95% interval" if model is not None and model["lower"].notna().any() else ""
    axes.set_xlabel(f"{what}, in standard deviations from the mean of all rows")
    cluster_legend(figure, clusters, title=result.noun)


def _shown(
    result: "Assessment", figure: Figure, names: pd.Index, columns: Any, most: int
) -> tuple[list[Any], list[int]]:
    """The variables and clusters to draw. If they are not all, the figure says so."""
    assert result.profiles is not None
    sizes, remarks = result.profiles.sizes, []
    if columns is not None:
        names = names[chosen_columns(figure, names, columns, most)]
    elif len(names) > most:
        remarks.append(f"The {most} of {len(names)} variables that separate the clusters most")
        names = names[names.isin(result.profiles.separation[names].nlargest(most).index)]
    if len(sizes) > MOST_CLUSTERS:
        remarks.append(f"The {MOST_CLUSTERS} largest of {len(sizes)} clusters")
    if remarks:
        figure.suptitle(". ".join(remarks), fontsize="medium")
    return list(names), sorted(map(int, sizes.nlargest(MOST_CLUSTERS).index))

"""What the clusters are like: box plots and profiles."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import cbook
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from mixreg.assessment.estimators import numbers_of
from mixreg.plots.scatter import chosen_columns, cluster_legend
from mixreg.plots.style import cluster_colour, cluster_marker, literal, rows_to_draw

if TYPE_CHECKING:
    from mixreg.assessment.overview import Assessment

MOST_BOXES = 12
MOST_IN_PROFILE = 30
MOST_CLUSTERS = 20
BOX_ROWS = 20_000


def draw_boxes(result: "Assessment", figure: Figure, columns: Any = None) -> None:
    """A panel for each variable in its own units, with a box for each cluster."""
    names, clusters = _shown(result, figure, columns, MOST_BOXES)
    rows = rows_to_draw(figure, len(result.data), BOX_ROWS)
    numbers = numbers_of(result.clusters.iloc[rows])
    drawn = result.data[names].iloc[rows]
    across = min(len(names), 4 if len(clusters) <= 6 and len(names) not in (5, 6, 9) else 3)
    down = -(-len(names) // across)
    figure.set_size_inches(max(4, min(9, (1.3 + 0.25 * len(clusters)) * across)), 2.2 * down + 0.4)
    for panel, name in enumerate(names, 1):
        axes = figure.add_subplot(down, across, panel)
        values = drawn[name].to_numpy(np.float64, na_value=np.nan)
        boxes, lines, colours = [], [], []
        for x, number in enumerate(clusters):
            if not len(members := values[(numbers == number) & ~np.isnan(values)]):
                continue
            box = cbook.boxplot_stats(members)[0]
            left, right, low, high = x - 0.32, x + 0.32, box["q1"], box["q3"]
            boxes.append([(left, low), (right, low), (right, high), (left, high)])
            colours.append(cluster_colour(number))
            lines.append([(left, box["med"]), (right, box["med"])])
            lines += [[(x, box["whislo"]), (x, low)], [(x, high), (x, box["whishi"])]]
            # A box of no height would not show its colour.
            beyond = np.unique([*box["fliers"], low] if low == high else box["fliers"])
            beyond = beyond[np.linspace(0, len(beyond) - 1, min(len(beyond), 40)).astype(int)]
            axes.plot([x] * len(beyond), beyond, ".", color=colours[-1], markersize=4)
        axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="#222", alpha=0.8))
        axes.add_collection(LineCollection(lines, colors="#222", linewidths=1.1))
        axes.autoscale_view()
        axes.set_xlim(-0.6, len(clusters) - 0.4)
        axes.set_xticks(range(len(clusters)), [str(number or "noise") for number in clusters])
        axes.locator_params(axis="y", nbins=4)
        axes.set_title(literal(name, 24), fontsize="medium")
        if panel > len(names) - across:
            axes.set_xlabel("Cluster")


def draw_profile(result: "Assessment", figure: Figure, columns: Any = None) -> None:
    """A line for each cluster through its means as z-scores: a mixture's own, with intervals."""
    assert result.profiles is not None
    names, clusters = _shown(result, figure, columns, MOST_IN_PROFILE)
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
    cluster_legend(figure, clusters)


def _shown(
    result: "Assessment", figure: Figure, columns: Any, most: int
) -> tuple[list[Any], list[int]]:
    """The variables and clusters to draw. If they are not all, the figure says so."""
    assert result.profiles is not None
    names, sizes = result.profiles.means.index, result.profiles.sizes
    remarks = []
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

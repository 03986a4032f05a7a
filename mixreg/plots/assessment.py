"""How good the clusters are: a map, silhouettes, and curves over the number of clusters."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from mixreg.arrays import Ints
from mixreg.assessment.estimators import numbers_of, on_rows
from mixreg.distances.matrices import principal_coordinates
from mixreg.plots.scatter import cluster_legend, scatter_clusters
from mixreg.plots.style import (
    MAX_POINTS,
    cluster_colour,
    cluster_label,
    cluster_marker,
    literal,
    rows_to_draw,
)

if TYPE_CHECKING:
    from mixreg.assessment.choosing_k import Gap
    from mixreg.assessment.overview import Assessment

_INK = "#333333"
_MOST_BY_DISTANCES = 1000


def draw_map(result: "Assessment", figure: Figure, ringed: Ints | None = None) -> None:
    """The rows by the fit's own dissimilarities or projection, two variables, or two components."""
    ringed = np.arange(0) if ringed is None else ringed
    most = MAX_POINTS if result.distances is None else _MOST_BY_DISTANCES
    rows = np.union1d(rows_to_draw(figure, len(result.data), most), ringed)
    if result.distances is not None:
        scores = principal_coordinates(result.distances(rows))[0][:, :2]
        points = pd.DataFrame(scores, columns=[f"Principal coordinate {j}" for j in (1, 2)])
    else:
        points = _plane(result, rows)
    numbers = numbers_of(result.clusters.iloc[rows])
    axes = figure.subplots()
    placed = result.clusters.iloc[rows].notna().to_numpy()
    scatter_clusters(
        axes, points.to_numpy()[placed], numbers[placed], 26 if len(rows) < 200 else 12
    )
    if len(ringed):
        rings = points.to_numpy()[np.searchsorted(rows, ringed)]
        axes.scatter(rings[:, 0], rings[:, 1], s=130, facecolors="none", edgecolors="black")
    axes.set(xlabel=literal(points.columns[0], 60), ylabel=literal(points.columns[1], 50))
    cluster_legend(figure, np.unique(numbers[placed]).tolist(), title=result.noun)


def draw_silhouette(result: "Assessment", figure: Figure) -> None:
    """Each cluster's silhouette widths, in falling order."""
    assert result.silhouettes is not None
    axes, n_rows = figure.subplots(), len(result.silhouettes)
    groups = result.silhouettes.groupby("cluster")["silhouette"]
    top, ticks = 0.0, {}
    for number, widths in groups:
        edges = np.linspace(0, len(widths), min(len(widths), 200) + 1)
        falling = np.sort(widths)[::-1][edges[:-1].astype(int)]
        colour = cluster_colour(int(number))  # type: ignore[arg-type]
        steps = np.append(falling, falling[-1])
        axes.fill_betweenx(top + edges, steps, step="post", color=colour, linewidth=0)
        if len(groups) <= 12 or len(widths) > n_rows / 30:
            ticks[top + len(widths) / 2] = cluster_label(int(number))  # type: ignore[arg-type]
        top += len(widths) + n_rows * min(0.03, 0.3 / len(groups))
    axes.axvline(result.silhouettes["silhouette"].mean(), color=_INK, linestyle="--", linewidth=1)
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlabel="Silhouette width (the dashed line is the mean)", ylabel="Cluster")
    axes.set_xlim(right=1)
    axes.invert_yaxis()
    if n_rows < len(result.data):
        figure.supxlabel(f"Measured on {n_rows:,} of {len(result.data):,} rows.", fontsize="small")


def draw_elbow(table: pd.DataFrame, figure: Figure) -> None:
    """The sum of squares and the silhouette of a `mixreg.elbow` table."""
    figure.set_size_inches(7, 3)
    titles = {"within_ss": "Sum of squares within clusters", "silhouette": "Mean silhouette"}
    titles = {column: title for column, title in titles.items() if column in table}
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.plot(table.index, table[column], "o-", color=_INK)
        axes.set(xlabel="Number of clusters", ylabel=title)
        axes.locator_params(axis="x", integer=True)


def draw_gap(gap: "Gap", figure: Figure) -> None:
    """The gap curve, with its standard errors and the chosen k."""
    figure.set_size_inches(5.5, 3.3)
    axes = figure.subplots()
    axes.errorbar(gap.table.index, gap.table["gap"], gap.table["se"], marker="o", color=_INK)
    axes.axvline(gap.k, color=_INK, linestyle="--", linewidth=1)
    axes.set(xlabel="Number of clusters", ylabel="Gap")
    axes.locator_params(axis="x", integer=True)


def draw_comparison(table: pd.DataFrame, figure: Figure) -> None:
    """Each method's groups and silhouette over k. Hollow marks have a cluster of few rows."""
    figure.set_size_inches(9, 3.8)
    titles = {"groups": "Groups that valleys part", "silhouette": "Mean silhouette"}
    for axes, (column, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for number, (method, rows) in enumerate(table.groupby("method", sort=False), 1):
            colour, marker = cluster_colour(number), cluster_marker(number)
            k, real = rows.index.get_level_values("k"), ~rows["outliers"].to_numpy()
            label = literal(method) if column == "silhouette" else None
            axes.plot(k, rows[column], color=colour, marker=marker, mfc="white", label=label)
            axes.plot(k[real], rows[column][real], color=colour, marker=marker, linestyle="")
        axes.set(xlabel="Number of clusters", xscale="log", ylabel=title)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 4, 6)))
        axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
        axes.locator_params(axis="y", integer=column == "groups", min_n_ticks=1)
    figure.legend(loc="outside right upper")


def _plane(result: "Assessment", rows: Ints) -> pd.DataFrame:
    assert result.profiles is not None
    points = result.data[result.profiles.means.index].iloc[rows].astype(float)
    if points.shape[1] == 2:
        return points
    if result.projection is not None:
        return pd.DataFrame(on_rows(result.projection(), result.data.index).iloc[rows])
    if result.model_means is not None:  # A mixture is the same in any units.
        points = points / points.std().replace(0, 1)
    elif result.scale is not None and len(result.scale) == points.shape[1]:
        points = points.div(result.scale.tolist())
    return _principal_components(points)


def _principal_components(table: pd.DataFrame) -> pd.DataFrame:
    """A gap is drawn at its column's mean."""
    centred = (table - table.mean()).fillna(0).to_numpy()
    scores, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    shares = spreads**2 / (spreads**2).sum()
    names = [f"Principal component {j + 1} ({shares[j]:.0%} of the variance)" for j in (0, 1)]
    return pd.DataFrame(scores[:, :2] * spreads[:2], columns=names)

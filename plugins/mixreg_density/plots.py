"""Pictures of densities, modes and dense regions."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mixreg import Clusterer
from mixreg.data.inputs import numeric_values
from mixreg.plots.scatter import chosen_columns, cluster_legend, pair_panels, scatter_clusters
from mixreg.plots.style import cluster_colour, cluster_label, literal, rows_to_draw
from mixreg.settings import one_or_several
from mixreg_gmm.plots.components import FEW_COLUMNS, density_surface, grid_over, panels, row_weights

if TYPE_CHECKING:
    from mixreg_density.density import DensityMclust
    from mixreg_density.modal import ModalClust


def draw_regions(
    fit: "DensityMclust",
    figure: Figure,
    columns: Any = None,
    probabilities: Any = (0.5, 0.75, 0.95),
) -> None:
    """The smallest regions that hold these shares of the rows, for one column or each pair."""
    shares = np.sort(one_or_several("probabilities", probabilities))[::-1]
    colours = [tuple(each) for each in colormaps["Blues"](np.linspace(0.25, 0.75, len(shares)))]
    for axes, components, points, rows in panels(fit, figure, columns, FEW_COLUMNS):
        complete, weights = ~np.isnan(points).any(axis=1), row_weights(fit, rows)
        if not weights[complete].any() or not len(components.weights):
            continue
        heights = components.densities(points[complete]).sum(axis=1)
        levels = np.quantile(heights, 1 - shares, weights=weights[complete], method="inverted_cdf")
        if points.shape[1] == 1:
            grid = grid_over(points[:, 0], 600)
            curve = components.densities(grid[:, None]).sum(axis=1)
            axes.plot(grid, curve, color="#222222")
            axes.set_ylabel("density")
            for level, colour in zip(levels, colours, strict=True):
                axes.fill_between(grid, curve, where=curve >= level, color=colour)
            continue
        x, y, surface = density_surface(components, points)
        for level, colour in zip(levels, colours, strict=True):
            axes.contourf(
                x, y, surface, levels=[level, 2 * max(level, surface.max())], colors=[colour]
            )
        axes.plot(*points.T, ".", color="#222222", markersize=2, rasterized=len(points) > 500)
    handles = [Patch(color=colour) for colour in colours]
    labels = [f"{share:.0%}" for share in shares]
    figure.legend(handles, labels, title="Share of rows", loc="outside right upper")


def draw_diagnostic(fit: "DensityMclust", figure: Figure) -> None:
    """For one column: the fitted against the observed distribution function and quantiles."""
    column, name = fit.data_.iloc[:, 0].dropna().to_numpy(float), literal(fit.data_.columns[0])
    weights = (
        None if fit.sample_weight_ is None else fit.sample_weight_[fit.data_.iloc[:, 0].notna()]
    )
    levels = (np.arange(count := min(len(column), 200)) + 0.5) / count
    observed = np.quantile(column, levels, weights=weights, method="inverted_cdf")
    grid = grid_over(column, 300)
    figure.set_size_inches(8, 3.8)
    left, right = figure.subplots(1, 2)
    left.step(observed, levels, where="mid", color="#999999", label="observed")
    left.plot(grid, fit.cdf(grid), color=cluster_colour(1), label="fitted")
    left.set(xlabel=name, ylabel="cumulative probability")
    left.legend()
    right.plot(fit.quantile(levels), observed, ".", color=cluster_colour(1))
    right.axline((observed[0], observed[0]), slope=1, color="#999999", linewidth=1)
    right.set(xlabel="fitted quantile", ylabel="observed quantile")


def draw_modes(fit: "ModalClust", figure: Figure, columns: Any = None) -> None:
    """The rows by cluster, over the mixture's density, with a star at each mode."""
    chosen = chosen_columns(figure, fit.mixture_.data_.columns, columns, FEW_COLUMNS)
    pairs = [[x, y] for row, y in enumerate(chosen[1:]) for x in chosen[: row + 1]] or [chosen]
    drawn = panels(fit.mixture_, figure, columns, FEW_COLUMNS)
    for (axes, components, points, rows), pair in zip(drawn, pairs, strict=True):
        numbers, modes = fit.labels_[rows] + 1, fit.modes_[:, pair]
        if len(pair) == 1:
            components.draw_histogram(axes, points[:, 0], row_weights(fit.mixture_, rows), numbers)
            grid = grid_over(points[:, 0], 400)
            axes.plot(grid, components.densities(grid[:, None]).sum(axis=1), color="#222222")
            modes = np.column_stack([modes, components.densities(modes).sum(axis=1)])
        else:
            scatter_clusters(axes, points, numbers)
            axes.contour(*density_surface(components, points), colors="#777777", linewidths=0.6)
        axes.plot(*modes.T, "*", color="#222222", markeredgecolor="white", markersize=15)
    cluster_legend(figure, list(fit.clusters_.cat.categories))


def draw_clusters(fit: Clusterer, figure: Figure, columns: Any = None) -> None:
    """The rows by cluster, for each pair of columns; one column is drawn against the cluster."""
    names, rows = fit.data_.columns, rows_to_draw(figure, len(fit.data_))
    chosen = chosen_columns(figure, names, columns, FEW_COLUMNS)
    values, numbers = numeric_values(fit.data_.iloc[rows]), fit.labels_[rows] + 1
    if len(chosen) == 1:
        axes = figure.subplots()
        scatter_clusters(axes, np.column_stack([values[:, chosen], numbers]), numbers)
        axes.set(xlabel=literal(names[chosen[0]]), ylabel="cluster")
        ticks = np.unique(numbers)[:: 1 + numbers.max() // 20].tolist()
        axes.set_yticks(ticks, list(map(cluster_label, ticks)))
    else:
        for axes, pair in pair_panels(figure, names, chosen):
            scatter_clusters(axes, values[:, pair], numbers)
    cluster_legend(figure, list(fit.clusters_.cat.categories))

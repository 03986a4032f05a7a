"""Pictures of a fitted mixture over its data, in the data's own units."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import numeric_values
from mixreg.plots.scatter import (
    MAX_COLUMNS,
    chosen_columns,
    cluster_legend,
    pair_panels,
    scatter_clusters,
)
from mixreg.plots.style import cluster_colour, literal, rows_to_draw
from mixreg_gmm.analyses.directions import Kernels
from mixreg_gmm.em import mixture_of, projected_covariances
from mixreg_gmm.fitted import FittedMixture
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.state import Parameters

FEW_COLUMNS = 4


@dataclass(frozen=True)
class Components:
    """Gaussian components in the units of a plot."""

    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def of(cls, fit: FittedMixture, columns: list[int], mixture: Parameters | None = None) -> Self:
        """Those of ``mixture``, or of the fit, for some columns alone and in the data's units."""
        mixture = mixture or fit.mixture()
        axes = np.zeros((mixture.means.shape[1], len(columns)))
        axes[columns, range(len(columns))] = 1.0 if fit.scale_ is None else fit.scale_[columns]
        means = fit.to_data_units(mixture.means)[:, columns]
        return cls(mixture.proportions[:-1], means, projected_covariances(mixture, axes))

    def densities(self, points: Floats) -> Floats:
        """Each component's share of the density at each point: n x G."""
        if not len(self.weights):
            return np.zeros((len(points), 0))
        mixture = mixture_of(self.weights, self.means, self.covariances)
        posteriors, log_density, _ = Strips(np.ascontiguousarray(points)).evaluate(mixture)
        shares: Floats = posteriors[:, :-1] * np.exp(log_density)[:, None]
        return shares

    def draw_ellipses(self, axes: Axes) -> None:
        """Each of two-column components' mean, and its contour at one standard deviation."""
        angles = np.linspace(0, 2 * np.pi, 97)
        circle = np.array([np.cos(angles), np.sin(angles)])
        for mean, covariance in zip(self.means, self.covariances, strict=True):
            outline = mean[:, None] + np.linalg.cholesky(covariance) @ circle
            axes.plot(*outline, color="#222222", linewidth=1)
        axes.plot(*self.means.T, "+", color="#222222")

    def draw_histogram(
        self, axes: Axes, column: Floats, weights: Floats, numbers: Ints | None = None
    ) -> None:
        """The rows on the scale of a density, stacked by cluster ``numbers`` if given."""
        observed = ~np.isnan(column)
        bins = min(60, max(10, int(2 * np.sqrt(observed.sum()))))
        groups = [0] if numbers is None else sorted(set(numbers[observed].tolist()))
        members = [observed if numbers is None else observed & (numbers == n) for n in groups]
        axes.hist(
            [column[each] for each in members],
            weights=[weights[each] for each in members],
            bins=bins,
            density=True,
            stacked=True,
            color=[cluster_colour(number) for number in groups],
            alpha=0.4,
        )
        axes.set_ylabel("density")

    def draw_curves(
        self, axes: Axes, column: Floats, weights: Floats, numbers: Ints | None = None
    ) -> None:
        """Over `draw_histogram`: each one-column component, or without ``numbers`` their sum."""
        self.draw_histogram(axes, column, weights, numbers)
        grid = grid_over(column, 400)
        shares = self.densities(grid[:, None])
        if numbers is None:
            axes.plot(grid, shares.sum(axis=1), color="#222222")
        else:
            for k, share in enumerate(shares.T):
                axes.plot(grid, share, color=cluster_colour(k + 1))


def draw_classification(fit: FittedMixture, figure: Figure, columns: Any = None) -> None:
    """The rows by cluster, with each component's ellipse at one standard deviation."""
    for axes, components, points, rows in panels(fit, figure, columns, MAX_COLUMNS):
        numbers = fit.labels_[rows] + 1
        if points.shape[1] == 1:
            components.draw_curves(axes, points[:, 0], row_weights(fit, rows), numbers)
        else:
            scatter_clusters(axes, points, numbers)
            components.draw_ellipses(axes)
    cluster_legend(figure, list(fit.clusters_.cat.categories))


def draw_uncertainty(fit: FittedMixture, figure: Figure, columns: Any = None) -> None:
    """The rows by cluster; the larger the point, the less sure its cluster is."""
    for axes, components, points, rows in panels(fit, figure, columns, FEW_COLUMNS):
        numbers, uncertainty = fit.labels_[rows] + 1, fit.uncertainty_[rows]
        if points.shape[1] == 1:
            scatter_clusters(axes, np.column_stack([points, uncertainty]), numbers)
            axes.set_ylabel("uncertainty")
        else:
            scatter_clusters(axes, points, numbers, 4 + 200 * uncertainty)
            components.draw_ellipses(axes)
    title = "Cluster" if points.shape[1] == 1 else "Cluster\n(larger points\nare less sure)"
    cluster_legend(figure, list(fit.clusters_.cat.categories), title=title)


def draw_density(fit: FittedMixture, figure: Figure, columns: Any = None) -> None:
    """The density of one column, or contours of the density of each pair."""
    for axes, components, points, rows in panels(fit, figure, columns, FEW_COLUMNS):
        if points.shape[1] == 1:
            components.draw_curves(axes, points[:, 0], row_weights(fit, rows))
            continue
        axes.plot(*points.T, ".", color="#999999", markersize=3, rasterized=len(points) > 500)
        x, y, density = density_surface(components, points)
        if density.any():
            # Each contour encloses a share of the mass, so that wide components show too.
            heights = np.sort(density.ravel())
            shares = np.searchsorted(heights.cumsum() / heights.sum(), np.linspace(0.05, 0.85, 6))
            levels = np.unique(heights[shares])
            axes.contour(x, y, density, levels=levels, norm="log", cmap="viridis", linewidths=1)


def draw_projection(fit: FittedMixture, figure: Figure) -> None:
    """The rows and components on the plane that separates the components best."""
    kernels = Kernels.of(fit, to_draw=True)
    plane, mixture = kernels.plane(), fit.mixture()
    covariances = projected_covariances(mixture, plane)
    means = (mixture.means - kernels.centre) @ plane
    components = Components(mixture.proportions[:-1], means, covariances)
    axes, rows = figure.subplots(), rows_to_draw(figure, len(kernels.centred))
    points, numbers = kernels.centred[rows] @ plane, fit.labels_[rows] + 1
    if plane.shape[1] == 1:
        components.draw_curves(axes, points[:, 0], row_weights(fit, rows), numbers)
    else:
        scatter_clusters(axes, points, numbers)
        components.draw_ellipses(axes)
        axes.set_ylabel("direction 2")
    axes.set_xlabel("direction 1")
    cluster_legend(figure, list(fit.clusters_.cat.categories))


def row_weights(fit: FittedMixture, rows: Ints) -> Floats:
    """How many times each of the drawn rows counts."""
    return np.ones(len(rows)) if fit.sample_weight_ is None else fit.sample_weight_[rows]


def density_surface(components: Components, points: Floats) -> tuple[Floats, Floats, Floats]:
    """A grid over n x 2 ``points``, and the density on it."""
    x, y = np.meshgrid(*(grid_over(column, 90) for column in points.T))
    density = components.densities(np.column_stack([x.ravel(), y.ravel()])).sum(axis=1)
    return x, y, density.reshape(x.shape)


def grid_over(column: Floats, count: int) -> Floats:
    """Evenly spaced values that reach a little past the data."""
    low, high = np.nanmin(column), np.nanmax(column)
    return np.linspace(low - 0.08 * (high - low), high + 0.08 * (high - low), count)


def panels(
    fit: FittedMixture, figure: Figure, columns: Any, most: int
) -> Iterator[tuple[Axes, Components, Floats, Ints]]:
    """For the one column, or for each pair: its axes, components, points and their rows."""
    names = fit.data_.columns
    chosen = chosen_columns(figure, names, columns, most)
    rows = rows_to_draw(figure, len(fit.data_))
    values = numeric_values(fit.data_.iloc[rows], allow_gaps=True)
    if len(chosen) == 1:
        axes = figure.subplots()
        axes.set_xlabel(literal(names[chosen[0]]))
        yield axes, Components.of(fit, chosen), values[:, chosen], rows
        return
    for axes, pair in pair_panels(figure, names, chosen):
        yield axes, Components.of(fit, pair), values[:, pair], rows

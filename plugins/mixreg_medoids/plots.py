"""Plots of clusters around medoids. The first two are those of R's ``plot(pam(x, k))``."""

from matplotlib.figure import Figure

import mixreg
from mixreg.plots import assessment
from mixreg.plots.style import cluster_colour, cluster_label
from mixreg_medoids.base import Medoids


def draw_map(fit: Medoids, figure: Figure) -> None:
    """The rows in two dimensions, with a ring round each medoid."""
    assessment.draw_map(mixreg.assess(fit), figure, ringed=fit.medoid_indices_)
    figure.axes[0].set_title("The rings are the medoids", fontsize="medium")


def draw_silhouette(fit: Medoids, figure: Figure) -> None:
    """Each cluster's silhouette widths, by the fit's metric."""
    assessment.draw_silhouette(mixreg.assess(fit), figure)


def draw_spread(fit: Medoids, figure: Figure) -> None:
    """How far each cluster's rows lie from its medoid."""
    axes, info = figure.subplots(), fit.cluster_info_
    colours = [cluster_colour(number) for number in info.index]
    axes.barh(info.index, info["mean"], color=colours)
    axes.hlines(info.index, info["mean"], info["largest"], colors=colours)
    axes.set(xlabel="Dissimilarity to the medoid (bar: mean; line: largest)", ylabel="Cluster")
    ticks = info.index[:: 1 + len(info) // 20].tolist()
    axes.set_yticks(ticks, list(map(cluster_label, ticks)))
    axes.invert_yaxis()

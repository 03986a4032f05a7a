"""The dendrogram, and the plot of heights that helps to choose a cut."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mixreg.arrays import Floats, Ints
from mixreg.errors import InputError
from mixreg.plots.style import cluster_colour, cluster_label, literal
from mixreg.settings import whole_number
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.support.result import Support

MOST_LABELS = 150
_BRANCHES = 50
_MOST_IN_KEY = 11
_LONGEST_LABEL = 30
_TRUNK = "#555555"
_SUPPORT_STYLES = (("right", -2, "#B2182B"), ("left", 2, "#333333"))


def draw(
    fit: Hierarchy,
    figure: Figure,
    *,
    k: int | None = None,
    height: float | None = None,
    leaves: int | None = None,
    labels: Any = None,
    support: Support | None = None,
) -> None:
    """The tree, coloured by the fit's cut or another. A large one shows its top ``leaves``."""
    numbers, level = chosen_cut(fit, k, height)
    n, n_clusters = len(numbers), int(numbers.max())
    if leaves is None:
        leaves = n if n <= MOST_LABELS else min(max(_BRANCHES, n_clusters), MOST_LABELS)
    edges = branch_edges(fit, min(whole_number("leaves", leaves, 2), n))
    sizes, firsts = np.diff(edges), fit.order_[edges[:-1]]
    names = fit.object_names() if labels is None else list(labels)
    if len(names) != n:
        raise InputError(f"labels has {len(names)} entries; give one for each of {n} objects.")

    axes = figure.subplots()
    pitch = 0.125 if support is None else 0.35
    figure.set_size_inches(np.clip(2.5 + pitch * len(sizes), 6.4, 16), 5.2)
    tops = draw_links(axes, fit, np.arange(len(sizes), dtype=np.float64), numbers)
    if support is not None:
        _write_support(axes, fit, support, tops)
    axes.set_xlim(-1, len(sizes))
    axes.set_xticks([])
    if len(sizes) <= MOST_LABELS:
        texts = [
            short(names[first]) if size == 1 else f"({size:,})"
            for first, size in zip(firsts, sizes, strict=True)
        ]
        points = np.clip(950 / len(sizes), 5, 8)
        axes.set_xticks(range(len(sizes)), texts, rotation=90, fontsize=points)
    axes.tick_params(axis="x", length=0)
    axes.spines["bottom"].set_visible(False)
    if len(sizes) < n:
        axes.set_xlabel(f"The top {len(sizes):,} branches of {n:,} leaves; sizes in brackets")
    if level is not None:
        axes.axhline(level, color="black", linestyle="--", linewidth=0.8)
    if 1 < n_clusters <= _MOST_IN_KEY:
        for number, size in enumerate(np.bincount(numbers)[1:], start=1):
            name = cluster_label(number) if k is None and height is None else number
            axes.plot([], [], color=cluster_colour(number), label=f"{name} ({size:,})")
        figure.legend(title="Cluster (size)", loc="outside right upper")
    axes.set_ylabel("Height")
    axes.set_title(title(fit))


def draw_heights(fit: Hierarchy, figure: Figure, *, most: int = 20) -> None:
    """The height at which k clusters become k − 1. A good k comes just before a steep fall."""
    heights = fit.height_[::-1][: whole_number("most", most, 2) - 1]
    axes = figure.subplots()
    axes.plot(np.arange(len(heights)) + 2, heights, "o-", color=cluster_colour(1))
    if 1 < fit.n_clusters_ <= len(heights) + 1:
        axes.axvline(fit.n_clusters_, color="black", linestyle="--", linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Number of clusters", ylabel="Height of the next merge", title=title(fit))


def title(fit: Hierarchy) -> str:
    linkage = getattr(fit, "linkage_", None)
    return literal(f"{f'{linkage} linkage' if linkage else 'DIANA'}, {fit.metric_phrase()}")


def short(name: object) -> str:
    """A label that leaves room for the plot."""
    return literal(name, _LONGEST_LABEL)


def chosen_cut(fit: Hierarchy, k: int | None, height: float | None) -> tuple[Ints, float | None]:
    """Each object's cluster number, and the height of a line that makes this cut, if one does."""
    if np.ndim(k) or np.ndim(height):  # type: ignore[arg-type]
        raise InputError("A plot shows one cut: give one k or one height.")
    if k is None and height is None:
        numbers, height = fit.labels_ + 1, fit.cut_height_
    else:
        numbers = fit.cut(k, height).to_numpy(np.int64)
    n_merged = len(numbers) - numbers.max()
    if height is None and n_merged < len(fit.height_):
        below, above = fit.height_[:n_merged].max(initial=0), fit.height_[n_merged:].min()
        height = (below + above) / 2 if below <= above else None
    return numbers, height


def branch_edges(fit: Hierarchy, n_branches: int) -> Ints:
    """Where in `order_` each of the top branches begins, and where the last one ends."""
    n = len(fit.order_)
    return np.flatnonzero(np.concatenate([[True], fit.gap_merges_ >= n - n_branches, [True]]))


def draw_links(
    axes: Axes, fit: Hierarchy, places: Floats, numbers: Ints, sideways: bool = False
) -> dict[int, tuple[float, float]]:
    """The merges that join the top branches, which stand at ``places``. Returns where each is."""
    n = len(numbers)
    edges = branch_edges(fit, len(places))
    steps = fit.gap_merges_[edges[1:-1] - 1]
    n_within = n - numbers.max()
    tops: dict[int, tuple[float, float]] = {}
    lines, colours = [], []
    for gap in steps.argsort():
        step, height = steps[gap], fit.height_[steps[gap]]
        parts = fit.merge_[step] - 1
        feet = [tops.get(parts[side], (places[gap + side], 0.0)) for side in (0, 1)]
        tops[step] = ((feet[0][0] + feet[1][0]) / 2, height)
        for side, foot in enumerate(feet):
            lines.append([foot, (foot[0], height), tops[step]])
            number = numbers[fit.order_[edges[gap + side]]]
            colours.append(cluster_colour(number) if parts[side] < n_within else _TRUNK)
    corners = np.array(lines)[:, :, :: -1 if sideways else 1]
    width = 1.2 if len(places) <= MOST_LABELS else 0.6
    axes.add_collection(LineCollection(list(corners), colors=colours, linewidths=width))
    limits = min(0.0, fit.height_.min()), 1.04 * fit.height_.max() or 1.0
    if sideways:
        axes.set_xlim(limits[::-1])
    else:
        axes.set_ylim(limits)
    return tops


def _write_support(
    axes: Axes, fit: Hierarchy, support: Support, tops: dict[int, tuple[float, float]]
) -> None:
    """AU to the left of each branch's stem and BP to its right, in per cent."""
    if not (isinstance(support, Support) and np.array_equal(support.tree.merge_, fit.merge_)):
        raise InputError("support must be this fit's bootstrap(), and not that of another tree.")
    percents = np.rint(100 * support.table[["au", "bp"]].to_numpy())
    size = np.clip(330 / len(tops), 5, 8)
    for step, top in tops.items():
        texts = [f"{each:.0f}" for each in percents[step]] if step < len(percents) else ["AU", "BP"]
        for text, (side, shift, colour) in zip(texts, _SUPPORT_STYLES, strict=True):
            style: dict[str, Any] = {"ha": side, "color": colour, "fontsize": size}
            axes.annotate(text, top, (shift, 2), textcoords="offset points", **style)

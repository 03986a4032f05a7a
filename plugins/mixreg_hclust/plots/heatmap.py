"""A heat map of the table, ordered by the trees beside it and above it."""

from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from pandas.api.types import is_numeric_dtype
from scipy.spatial.distance import pdist

from mixreg.arrays import Floats, Ints
from mixreg.data.row_names import shown_names
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.errors import InputError
from mixreg.settings import choice
from mixreg_hclust.hclust import HClust
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.plots.annotations import Bar, annotation_bars, cluster_bar
from mixreg_hclust.plots.dendrogram import branch_edges, chosen_cut, draw_links, short, title
from mixreg_hclust.routes import require_matrix

_MOST_BANDS = 500
_MOST_BRANCHES = 300
_MOST_LABELS = 80
_MOST_UNASKED = 1000
_LARGEST_Z = 3.0
_BAR_INCHES = 0.17


@dataclass
class _Side:
    """What runs along one side of the cells."""

    names: pd.Index
    bars: list[Bar]
    tree: Hierarchy | None = None
    numbers: Ints | None = None
    level: float | None = None

    @property
    def order(self) -> Ints:
        return np.arange(len(self.names)) if self.tree is None else self.tree.order_

    def inches(self, for_tree: float, for_cells: float) -> dict[str, float]:
        """The room that each of its panels takes."""
        parts = {"tree": for_tree * (self.tree is not None), "bars": _BAR_INCHES * len(self.bars)}
        return {name: size for name, size in parts.items() if size} | {"cells": for_cells}


def draw(
    fit: Hierarchy,
    figure: Figure,
    *,
    k: int | None = None,
    height: float | None = None,
    z_scores: bool | str = True,
    across: Hierarchy | bool | None = None,
    row_annotations: Any = None,
    column_annotations: Any = None,
) -> None:
    """One band for each of the tree's objects. ``across`` is the tree of the table's other side."""
    if fit.metric_ == PRECOMPUTED:
        raise InputError("A heat map shows the table, and this tree was built from distances.")
    table, index, columns = _shown_values(fit.data_, z_scores), fit.data_.index, fit.data_.columns
    left = _Side(shown_names(index), annotation_bars("row_annotations", row_annotations, index))
    top = _Side(
        columns, annotation_bars("column_annotations", column_annotations, columns, len(left.bars))
    )
    if fit.of_variables_:
        table, left, top = table.T, top, left
    left.tree, top.tree = fit, _tree_across(fit, across, table, top.names)
    left.numbers, left.level = chosen_cut(fit, k, height)
    is_own_cut = k is None and height is None
    left.bars.insert(0, cluster_bar(left.numbers, fit.class_names_ if is_own_cut else None))
    if isinstance(across, Hierarchy):
        top.numbers, top.level = chosen_cut(across, None, None)
        top.bars.insert(0, cluster_bar(top.numbers, across.class_names_))

    n, width = table.shape
    widths = left.inches(1.4, np.clip(1.5 + 0.25 * width, 3, 8))
    heights = top.inches(0.9, np.clip(0.13 * n, 2.8, 9))
    has_key = any(bar.key for bar in left.bars + top.bars)
    figure.set_size_inches(sum(widths.values()) + 2.4 + 1.3 * has_key, sum(heights.values()) + 1.8)
    ratios: Any = {"width_ratios": [*widths.values()], "height_ratios": [*heights.values()]}
    grid = figure.subplots(len(heights), len(widths), squeeze=False, **ratios)
    for corner in grid[:-1, :-1].flat:
        corner.remove()
    _draw_side(left, dict(zip(widths, grid[-1], strict=True)), sideways=True)
    _draw_side(top, dict(zip(heights, grid[:, -1], strict=True)), sideways=False)

    cells, limit = grid[-1, -1], min(_LARGEST_Z, np.nanmax(np.abs(table)))
    image = cells.imshow(
        _in_bands(_in_bands(table[left.order]).T[top.order]).T,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, width - 0.5, n - 0.5, -0.5),
        cmap=mpl.colormaps["RdBu_r" if z_scores else "viridis"].with_extremes(bad="#999999"),
        vmin=-limit if z_scores else None,
        vmax=limit if z_scores else None,
    )
    cells.yaxis.tick_right()
    cells.spines[:].set_visible(False)
    _label(cells.xaxis, top.names[top.order], _MOST_LABELS, rotation=90)
    _label(cells.yaxis, left.names[left.order], _MOST_LABELS)
    clipped = z_scores and limit == _LARGEST_Z
    key = f"z-score within {'row' if z_scores == 'rows' else 'column'}" if z_scores else "Value"
    figure.colorbar(image, label=key, shrink=0.5, extend="both" if clipped else "neither")
    if has_key:
        _draw_key(figure, left.bars + top.bars)
    figure.suptitle(title(fit))
    if max(n, width) > _MOST_BANDS:
        remark = f"{n:,} x {width:,} cells; neighbours are averaged into {_MOST_BANDS} bands."
        figure.supxlabel(remark, fontsize="small")


def _shown_values(data: pd.DataFrame, z_scores: bool | str) -> Floats:
    frame = pd.DataFrame({j: _as_numbers(column) for j, (_, column) in enumerate(data.items())})
    if not z_scores:
        return frame.to_numpy()
    if isinstance(z_scores, str) and choice("z_scores", z_scores, ("columns", "rows")) == "rows":
        return _z(frame.T).T
    return _z(frame)


def _z(frame: pd.DataFrame) -> Floats:
    return ((frame - frame.mean()) / frame.std().replace(0, 1)).to_numpy()


def _tree_across(
    fit: Hierarchy, across: Hierarchy | bool | None, table: Floats, names: pd.Index
) -> Hierarchy | None:
    """The user's, or else one of the values as they are shown, by Euclidean distance."""
    if isinstance(across, Hierarchy):
        theirs = across.object_names()
        if not (theirs.equals(names) or theirs.equals(pd.RangeIndex(1, len(names) + 1))):
            side = "rows" if fit.of_variables_ else "columns"
            raise InputError(
                f"across must be a tree of the same {len(names):,} {side}, in the same order. "
                f"Fit it to this fit's data_, with variables={not fit.of_variables_}."
            )
        return across
    if not isinstance(across, bool | None):
        raise InputError("across must be a fitted tree, True or False.")
    if not (2 < len(names) <= _MOST_UNASKED if across is None else across and len(names) > 1):
        return None
    means = pd.DataFrame(table).mean(axis=1).fillna(0.0).to_numpy()
    filled = np.where(np.isnan(table.T), means, table.T)
    require_matrix(len(names), copies=2)
    tree = HClust(1, linkage=vars(fit).get("linkage_", "complete"), metric=PRECOMPUTED)
    return tree.fit(pdist(filled))


def _draw_side(side: _Side, panels: dict[str, Axes], sideways: bool) -> None:
    n = len(side.names)
    if side.tree is not None:
        axes, edges = panels["tree"], branch_edges(side.tree, min(n, _MOST_BRANCHES))
        numbers = np.zeros(n, np.int64) if side.numbers is None else side.numbers
        draw_links(axes, side.tree, (edges[:-1] + edges[1:] - 1) / 2, numbers, sideways)
        if side.level is not None:
            line = axes.axvline if sideways else axes.axhline
            line(side.level, color="black", linestyle="--", linewidth=0.8)
        if sideways:
            axes.set(ylim=(n - 0.5, -0.5), yticks=[], xlabel="Height")
            axes.spines["left"].set_visible(False)
        else:
            axes.set_xlim(-0.5, n - 0.5)
            axes.set_axis_off()
    if side.bars:
        axes, colours = panels["bars"], np.array([bar.colours[side.order] for bar in side.bars])
        picture = colours.swapaxes(0, 1) if sideways else colours
        axes.imshow(picture, aspect="auto", interpolation="nearest")
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.yaxis.tick_right()
        names = pd.Index([bar.name for bar in side.bars], tupleize_cols=False)
        _label(axes.xaxis if sideways else axes.yaxis, names, len(names), 90 * sideways)


def _draw_key(figure: Figure, bars: list[Bar]) -> None:
    entries: list[tuple[object, Any]] = []
    for bar in bars:
        entries += [(f"{bar.name}:", "none"), *bar.key.items()] if bar.key else []
    handles = [Patch(color=colour) for _, colour in entries]
    labels = [short(text) for text, _ in entries]
    figure.legend(
        handles, labels, loc="outside right upper", fontsize=8, ncols=1 + len(labels) // 30
    )


def _in_bands(table: Floats) -> Floats:
    """More rows than pixels would flicker, so neighbours are averaged."""
    n = len(table)
    starts = np.linspace(0, n, min(n, _MOST_BANDS), endpoint=False).astype(np.int64)
    counts = np.add.reduceat(~np.isnan(table), starts, dtype=np.int64)
    return np.asarray(
        np.add.reduceat(np.nan_to_num(table), starts) / np.where(counts, counts, np.nan)
    )


def _as_numbers(column: pd.Series) -> Floats:
    """Categories go by their rank."""
    if is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    codes = pd.Categorical(column).codes
    return np.where(codes < 0, np.nan, codes)


def _label(axis: Axis, names: pd.Index, most: int, rotation: float = 0) -> None:
    places = range(len(names) if len(names) <= most else 0)
    size = 8 if len(names) <= 50 else 6
    axis.set_ticks(places, [short(names[i]) for i in places], fontsize=size, rotation=rotation)
    axis.set_tick_params(length=0)

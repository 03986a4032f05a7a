"""A heat map of the table, ordered by the tree beside it."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from mixreg.arrays import Floats
from mixreg.data.row_names import shown_names
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.errors import InputError
from mixreg.plots.style import cluster_colour
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.plots.dendrogram import branch_edges, chosen_cut, draw_links, short, title

_MOST_BANDS = 500
_MOST_BRANCHES = 300
_MOST_LABELS = 80
_LARGEST_Z = 3.0


def draw(
    fit: Hierarchy,
    figure: Figure,
    *,
    k: int | None = None,
    height: float | None = None,
    z_scores: bool = True,
) -> None:
    """One band for each object. Colours are each column's z-scores, or else its own values."""
    if fit.metric_ == PRECOMPUTED:
        raise InputError("A heat map shows the table, and this tree was built from distances.")
    numbers, level = chosen_cut(fit, k, height)
    frame = pd.DataFrame(
        {j: _as_numbers(column) for j, (_, column) in enumerate(fit.data_.items())}
    )
    if z_scores:
        frame = (frame - frame.mean()) / frame.std().replace(0, 1)
    table, across = frame.to_numpy(), fit.data_.columns
    if fit.of_variables_:
        table, across = table.T, shown_names(fit.data_.index)
    n, width = table.shape
    bands = _in_bands(_in_bands(table[fit.order_]).T).T

    figure.set_size_inches(np.clip(5 + 0.25 * width, 7, 12), np.clip(1.8 + 0.13 * n, 4.5, 11))
    tree, strip, cells = figure.subplots(1, 3, width_ratios=[8, 0.6, 20])
    edges = branch_edges(fit, min(n, _MOST_BRANCHES))
    draw_links(tree, fit, (edges[:-1] + edges[1:] - 1) / 2, numbers, sideways=True)
    if level is not None:
        tree.axvline(level, color="black", linestyle="--", linewidth=0.8)
    tree.set(ylim=(n - 0.5, -0.5), yticks=[], xlabel="Height")
    tree.spines["left"].set_visible(False)

    palette = mpl.colors.to_rgba_array([cluster_colour(c) for c in range(numbers.max() + 1)])
    strip.imshow(palette[numbers[fit.order_], None], aspect="auto", interpolation="nearest")
    strip.set_axis_off()

    limit = min(_LARGEST_Z, np.nanmax(np.abs(table)))
    image = cells.imshow(
        bands,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, width - 0.5, n - 0.5, -0.5),
        cmap=mpl.colormaps["RdBu_r" if z_scores else "viridis"].with_extremes(bad="#999999"),
        vmin=-limit if z_scores else None,
        vmax=limit if z_scores else None,
    )
    cells.yaxis.tick_right()
    _label(cells.xaxis, across, _MOST_LABELS // 2, rotation=90)
    _label(cells.yaxis, fit.object_names()[fit.order_ if n <= _MOST_LABELS else []], _MOST_LABELS)
    clipped = z_scores and limit == _LARGEST_Z
    key = "z-score" if z_scores else "Value"
    figure.colorbar(image, label=key, shrink=0.5, extend="both" if clipped else "neither")
    figure.suptitle(title(fit))
    if max(n, width) > _MOST_BANDS:
        remark = f"{n:,} x {width:,} cells; neighbours are averaged into {_MOST_BANDS} bands."
        figure.supxlabel(remark, fontsize="small")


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
    places = range(0, len(names), 1 + len(names) // (most + 1))
    axis.set_ticks(places, [short(names[i]) for i in places], fontsize=8, rotation=rotation)
    axis.set_tick_params(length=0)

"""The choice of covariance model in the mixture classifiers."""

from typing import Any

from matplotlib.figure import Figure

from mixreg.plots.contenders import show_contenders
from mixreg.plots.scatter import cluster_legend
from mixreg.plots.style import cluster_colour, cluster_marker, literal

_MOST_CLASSES = 6


def bic(fit: Any, figure: Figure) -> None:
    """The BIC of each covariance model; with subclasses, for each class and number of them."""
    table = fit.bic_table_
    if table.index.nlevels == 1:
        panels = {"": table}
        if len(table) > 1:
            cluster_legend(figure, table.index.tolist(), title="Classes")
    else:
        panels = {name: table.loc[name] for name in fit.class_index()[:_MOST_CLASSES]}
        counts = sorted(set(table.index.get_level_values("G")))
        cluster_legend(figure, counts, title="Subclasses")
        if len(panels) < len(fit.classes_):
            remark = f"The first {len(panels)} of {len(fit.classes_)} classes"
            figure.suptitle(remark, fontsize="medium")
        figure.set_size_inches(7, 1.2 + 1.7 * len(panels))
    grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (name, bics) in zip(grid, panels.items(), strict=True):
        for count, row in bics.iterrows():
            number = count if name or len(table) > 1 else 1
            axes.plot(row.to_numpy(), cluster_marker(number), color=cluster_colour(number))
        best = bics.max().reset_index(drop=True)
        axes.plot(best.idxmax(), best.max(), "o", color="black", fillstyle="none", markersize=12)
        axes.margins(y=0.12)
        show_contenders(axes, bics, higher_is_better=True)
        axes.set_title(name and f"Class {literal(name)}", size="medium")
    grid[-1].set_xticks(range(table.shape[1]), list(map(literal, table.columns)), rotation=45)
    figure.supylabel("BIC (higher is better; ringed: chosen)", fontsize="medium")

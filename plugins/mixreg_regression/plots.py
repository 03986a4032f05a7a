"""The rows, with each class's line."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixreg import InputError
from mixreg.data import variables
from mixreg.plots.style import class_title, cluster_colour, cluster_marker, literal, rows_to_draw
from mixreg.settings import one_or_several
from mixreg.words import listed
from mixreg_regression import design, formulas

if TYPE_CHECKING:
    from mixreg_regression.estimator import RegressionMixture

MOST_PANELS, _PANELS_IN_A_ROW = 6, 3


def lines(fit: "RegressionMixture", figure: Figure, columns: Any = None) -> None:
    """The response against each of ``columns``, by default the formula's first six.

    Along a line, the other columns stay at their median or commonest value.
    """
    formula, every = fit._formula, fit._table()
    known = formulas.columns_of(formula.factors.values())
    names = known[:MOST_PANELS] if columns is None else one_or_several("columns", columns)
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{unknown[0]!r} is in no term. Choose from: {listed(known, 40)}.")
    fitted = np.flatnonzero(variables.present(every) & fit._on_rows(fit.row_weights_ > 0))
    drawn = fitted[rows_to_draw(figure, len(fitted))]
    table, labels = every.iloc[drawn], fit.labels_[drawn]
    y, trials = design.response_values(formula, table, fit._response, fit.answers_)
    categorical = formulas.columns_of(formula.factors[text] for text in fit.levels_)
    typical = {
        name: table[name].mode().iloc[0]
        if name in categorical
        else np.median(variables.measurements(table[name]))
        for name in formula.predictors
    }
    n_columns = min(len(names), _PANELS_IN_A_ROW) or 1
    panels = figure.subplots(
        -(-len(names) // n_columns) or 1, n_columns, sharey=True, squeeze=False
    )
    for axes, name in zip(panels.flat, names or [None], strict=False):
        column = pd.Series("all rows", table.index) if name is None else table[name]
        x, grid, values = _positions(axes, column, name is None or name in categorical)
        along = pd.DataFrame(typical | {name or "": values}, range(len(grid)))
        for k, means in enumerate(fit._means(along).T):
            style: dict[str, Any] = {
                "color": cluster_colour(k + 1),
                "marker": cluster_marker(k + 1),
            }
            own = labels == k
            size = 16 if len(table) < 1000 else 4
            axes.scatter(
                x[own], y[own] / np.maximum(trials[own], 1), size, alpha=0.55, linewidths=0, **style
            )
            label = f"{class_title(k + 1)} ({fit.weights_[k]:.0%})"
            every_point: Any = 1 if name is None or name in categorical else []
            axes.plot(grid, means, label=label, markevery=every_point, linewidth=2, **style)
        axes.set_xlabel(literal(name or ""))
    shown = y / np.maximum(trials, 1)
    margin = 0.06 * np.ptp(shown)
    if margin:  # A line may leave the data far behind.
        panels[0, 0].set_ylim(shown.min() - margin, shown.max() + margin)
    for axes in panels.flat[len(names) or 1 :]:
        axes.remove()
    for axes in panels[:, 0]:
        name = "share of successes" if len(formula.response) > 1 else formula.response[0].text
        axes.set_ylabel(literal(name))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right upper")
    if len(typical) > 1:
        figure.suptitle("Lines hold the other columns at their median or mode", fontsize="small")


def _positions(axes: Axes, column: pd.Series, categorical: bool) -> tuple[Any, Any, Any]:
    """The places of the rows and of the line's points, and the column's values at the latter."""
    if not categorical:
        x = variables.measurements(column)
        grid = np.unique(np.quantile(x, np.linspace(0, 1, 200), method="nearest"))
        return x, grid, grid
    found = variables.find_categories(column, np.ones(len(column), bool))
    axes.set_xticks(range(len(found)), [literal(value, 20) for value in found])
    jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(column))
    return variables.category_codes(column, found) + jitter, np.arange(len(found)), found

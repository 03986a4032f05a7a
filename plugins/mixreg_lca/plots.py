"""Item profiles, criteria and transitions."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from mixreg.arrays import Floats
from mixreg.mixture.estimators.plots import draw_estimates
from mixreg.plots.scatter import chosen_columns
from mixreg.plots.style import class_title, cluster_colour, cluster_label, literal
from mixreg.settings import choice

if TYPE_CHECKING:
    from mixreg_lca.base import CategoricalMixture
    from mixreg_lca.latent_transition import LatentTransition

MOST_ITEMS = 30
MOST_WAVES = 12
_PANELS_IN_A_ROW = 5
_BAR_WIDTH = 0.16


def class_profiles(
    fit: "CategoricalMixture", figure: Figure, items: Any = None, wave: Any = None
) -> None:
    """A panel for each class, with a bar for each item that is split among its answers.

    Where item probabilities are free across waves, ``wave`` picks one; by default the first.
    """
    names = pd.Index(list(fit.categories_), tupleize_cols=False)
    names = names[chosen_columns(figure, names, items, MOST_ITEMS)]
    tables, shares, when = [fit.item_probabilities_[name] for name in names], fit.weights_, ""
    if waves := getattr(fit, "waves_", None):
        labels = list(map(str, waves))
        place = 0 if wave is None else labels.index(choice("wave", str(wave), labels))
        shares, when = vars(fit)["prevalences_"].iloc[place].to_numpy(), f" at wave {labels[place]}"
        if tables[0].index.nlevels > 1:
            tables = [table.iloc[place * len(shares) :][: len(shares)] for table in tables]

    n_columns = min(len(shares), _PANELS_IN_A_ROW)
    n_rows = -(-len(shares) // n_columns)
    answers = [tuple(map(str, table.columns)) for table in tables]
    shared = len(set(answers)) == 1
    width = 2.5 + n_columns * (2.1 if shared else 3.0)
    figure.set_size_inches(width, min(40, n_rows * (1.3 + 0.3 * len(names))))
    panels = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    for k, (axes, share) in enumerate(zip(panels, shares, strict=False)):
        _stacked_bars(axes, [table.to_numpy()[k] for table in tables], None if shared else answers)
        axes.set_title(
            class_title(k + 1) + literal(f": {share:.0%}{when}"),
            color=cluster_colour(k + 1),
            fontsize="medium",
            fontweight="bold",
        )
    for axes in panels[len(shares) :]:
        axes.remove()
    panels[0].set_yticks(range(len(names)), [literal(name, 40) for name in names])
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    if shared:
        handles = [Patch(color=colour) for colour in _shades(len(answers[0]))]
        labels = [literal(answer, 40) for answer in answers[0]]
        figure.legend(
            handles, labels, title="Answer", loc="outside right center", ncols=1 + len(labels) // 12
        )


def wave_profiles(
    fit: "LatentTransition", figure: Figure, items: Any = None, wave: Any = None
) -> None:
    """`class_profiles` if all items are categorical; otherwise estimates with 95% intervals."""
    if len(fit.categories_) == len(fit.families_):
        return class_profiles(fit, figure, items, wave)
    labels = list(map(str, fit.waves_))
    place = 0 if wave is None else labels.index(choice("wave", str(wave), labels))
    number = 0 if fit.equal_items else place
    at = np.concatenate(fit._model(fit._blank(1), fit.n_classes_).item_places[number], None)
    table = fit.estimates_.iloc[at]
    table = table.assign(parameter=table["parameter"].str.removesuffix(f" at wave {labels[place]}"))
    draw_estimates(figure, table, pd.Index(fit.wave_items_[number], tupleize_cols=False), items)
    if not fit.equal_items:
        figure.suptitle(literal(f"Wave {labels[place]}"), fontsize="medium")
    return None


def transitions(fit: "LatentTransition", figure: Figure) -> None:
    """The classes' shares at each wave, joined by bands as wide as the share that moves."""
    shares = fit.prevalences_.to_numpy()[:MOST_WAVES]
    if len(fit.waves_) > MOST_WAVES:
        figure.suptitle(f"The first {MOST_WAVES} of {len(fit.waves_)} waves", fontsize="medium")
    figure.set_size_inches(min(14, 3.5 + 1.7 * len(shares)), 4.8)
    axes, n_classes = figure.subplots(), fit.n_classes_
    tops = shares.cumsum(axis=1) - shares + 0.1 / n_classes * np.arange(n_classes)
    along = np.linspace(0, 1, 30)
    ease = along**2 * (3 - 2 * along)
    for wave, (before, after) in enumerate(pairwise(tops)):
        flows = shares[wave, :, None] * fit.transitions_[wave]
        leaving = before[:, None] + flows.cumsum(axis=1) - flows
        arriving = after + flows.cumsum(axis=0) - flows
        for j, k in np.argwhere(flows > 1e-3):
            top = leaving[j, k] + ease * (arriving[j, k] - leaving[j, k])
            x = wave + _BAR_WIDTH / 2 + along * (1 - _BAR_WIDTH)
            axes.fill_between(
                x, top, top + flows[j, k], color=cluster_colour(j + 1), alpha=0.35, lw=0
            )
    for k in range(n_classes):
        bars = axes.bar(
            range(len(shares)),
            shares[:, k],
            _BAR_WIDTH,
            tops[:, k],
            color=cluster_colour(k + 1),
            label=cluster_label(k + 1),
        )
        labels = [f"{share:.0%}" if share > 0.035 else "" for share in shares[:, k]]
        axes.bar_label(bars, labels, label_type="center", color="white", fontsize="x-small")
    axes.set_xticks(range(len(shares)), [literal(wave) for wave in fit.waves_[:MOST_WAVES]])
    axes.set(xlabel="Wave", yticks=[], ylim=((tops + shares).max() + 0.01, 0))
    axes.spines["left"].set_visible(False)
    figure.legend(title="Class", loc="outside right upper", ncols=1 + n_classes // 20)


def _shades(count: int) -> Floats:
    return np.asarray(mpl.colormaps["Blues"](np.linspace(0.15, 0.9, count)))


def _stacked_bars(axes: Axes, items: list[Floats], answers: list[tuple[str, ...]] | None) -> None:
    """With ``answers``, each is written in its part of the bar, as far as it fits."""
    rows = np.concatenate([np.full(len(each), row) for row, each in enumerate(items)])
    widths = np.nan_to_num(np.concatenate(items))
    lefts = np.concatenate([np.nancumsum(each) for each in items]) - widths
    colours = np.concatenate([_shades(len(each)) for each in items])
    seen = widths > 1e-3
    axes.barh(rows[seen], widths[seen], 0.8, lefts[seen], color=colours[seen], edgecolor="white")
    labels = [label for each in answers or [] for label in each]
    for label, row, left, width, colour in zip(labels, rows, lefts, widths, colours, strict=False):
        room = int(44 * width)
        if room >= min(len(label), 5):
            axes.text(
                left + width / 2,
                row,
                literal(label, room),
                ha="center",
                va="center",
                fontsize="x-small",
                color="white" if colour[:3].mean() < 0.6 else "black",
                in_layout=False,
            )
    axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="Probability")
    axes.xaxis.set_major_formatter(PercentFormatter(1))

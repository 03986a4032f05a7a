"""One look for every plot: a cluster keeps its colour, and users' text stays text."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, cast

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mixreg.arrays import Ints
from mixreg.class_names import drawn_label
from mixreg.data.sampling import sample_rows
from mixreg.errors import InputError
from mixreg.plots.within import Within

MAX_POINTS = 5000
_NAME_WIDTH = 22
NOISE_COLOUR = "#999999"
# Okabe and Ito's colour-blind safe palette, then Paul Tol's muted one.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#000000", "#44AA99"),
)
_MARKERS = "os^DvP<X>"
# matplotlib's own font has no Chinese, Japanese or Korean. These come with common systems.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
    *("PingFang SC", "Apple SD Gothic Neo", "Arial Unicode MS"),
)
_STYLE: Any = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


def cluster_colour(number: int) -> str:
    """The colour of a cluster or class that is numbered from 1; 0 is noise."""
    return _COLOURS[(number - 1) % len(_COLOURS)] if number else NOISE_COLOUR


def cluster_marker(number: int) -> str:
    """The marker that goes with `cluster_colour`, for print in grey and for many clusters."""
    return _MARKERS[(number - 1) % len(_MARKERS)] if number else "."


def cluster_label(number: int) -> str:
    """The cluster's name, or else its number, as `literal` lines that leave room for the plot."""
    lines = textwrap.wrap(drawn_label(number), _NAME_WIDTH)
    # A legend would pass over a label that starts with an underscore.
    return re.sub("^_", " _", "\n".join(map(literal, lines)))


def class_title(number: int) -> str:
    """The class's name, or else "Class 2"."""
    name = cluster_label(number)
    return f"Class {name}" if name == str(number) else name


def literal(text: object, longest: int = 80) -> str:
    """A user's text on one line, escaped so that matplotlib does not read it as a formula."""
    line = re.sub(r"[\x00-\x1f\x7f]", " ", str(text))
    return (line if len(line) <= longest else line[: longest - 1] + "…").replace("$", r"\$")


def rows_to_draw(figure: Figure, n_rows: int, limit: int = MAX_POINTS) -> Ints:
    """Every row, or a fixed random sample of them, which the figure then mentions."""
    if n_rows > limit:
        figure.supxlabel(f"A random {limit:,} of {n_rows:,} rows are drawn.", fontsize="small")
    return sample_rows(n_rows, limit)


def drawn(draw: Callable[[Figure], object], figure: Figure | None, ax: Axes | None) -> Any:
    """For ``plot`` methods: ``draw`` within ``ax``, on ``figure`` or on a new one; return that."""
    if ax is None:
        with drawing_on(figure) as figure:
            draw(figure)
        return figure
    if figure is not None or not isinstance(ax, Axes):
        raise InputError(
            "ax takes one matplotlib Axes, in place of figure. A plot of several panels divides it."
        )
    with _style():
        draw(cast(Figure, Within(ax)))
    return ax


@contextmanager
def drawing_on(figure: Figure | None) -> Iterator[Figure]:
    """Apply the style, to a new pyplot figure if none is given."""
    if figure is None:
        import matplotlib.pyplot as plt

        # The first figure starts a notebook's backend, whose settings leaving the style would undo.
        figure = plt.figure(FigureClass=NotebookFigure)
    figure.set_layout_engine("constrained")
    with _style():
        yield figure


class NotebookFigure(Figure):
    """Appears once, though a notebook shows a cell's value and then every open figure."""

    def _repr_mimebundle_(self, **options: Any) -> None:
        import matplotlib.pyplot as plt

        if "inline" in plt.get_backend():
            plt.close(self)


def _style() -> AbstractContextManager[None]:
    return mpl.rc_context(_STYLE | {"font.family": _font_families()})


def _font_families() -> list[str]:
    return list(dict.fromkeys([*mpl.rcParams["font.family"], *_installed_fallbacks()]))


@cache
def _installed_fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]

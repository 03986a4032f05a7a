"""One look for every plot: a cluster keeps its colour, and users' text stays text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from mixreg.arrays import Ints

MAX_POINTS = 5000
NOISE_COLOUR = "#999999"
# Okabe and Ito's colour-blind safe palette, then Paul Tol's muted one.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#999933", "#882255", "#000000", "#44AA99"),
)
_MARKERS = "os^DvP<X>"
_STYLE: Any = {"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


def cluster_colour(number: int) -> str:
    """The colour of a cluster or class that is numbered from 1; 0 is noise."""
    return _COLOURS[(number - 1) % len(_COLOURS)] if number else NOISE_COLOUR


def cluster_marker(number: int) -> str:
    """The marker that goes with `cluster_colour`, for print in grey and for many clusters."""
    return _MARKERS[(number - 1) % len(_MARKERS)] if number else "."


def literal(text: object) -> str:
    """A user's text, escaped so that matplotlib does not read it as a formula."""
    return str(text).replace("$", r"\$")


def rows_to_draw(figure: Figure, n_rows: int, limit: int = MAX_POINTS) -> Ints:
    """Every row, or a fixed random sample of them, which the figure then mentions."""
    if n_rows <= limit:
        return np.arange(n_rows)
    figure.supxlabel(f"A random {limit:,} of {n_rows:,} rows are drawn.", fontsize="small")
    return np.sort(np.random.default_rng(0).choice(n_rows, limit, replace=False))


@contextmanager
def drawing_on(figure: Figure | None) -> Iterator[Figure]:
    """Apply the style, to a new pyplot figure if none is given."""
    with mpl.rc_context(_STYLE):
        if figure is None:
            import matplotlib.pyplot as plt

            figure = plt.figure()
        figure.set_layout_engine("constrained")
        yield figure

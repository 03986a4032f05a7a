"""The confusion table as a picture."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mixreg.plots.style import literal

_MOST_NAMED = 25


def confusion(counts: pd.DataFrame, figure: Figure) -> None:
    """Counts, shaded by their share of the true class."""
    values = counts.to_numpy()
    shares = values / np.maximum(1, values.sum(axis=1, keepdims=True))
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the true class")
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(counts) > _MOST_NAMED:
        return
    names = [literal(name) for name in counts.index]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(values):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, values[row, column], ha="center", va="center", color=colour)

"""Colour quantisation: a picture's pixels are rows, and its palette is their k-means centres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mixreg.rrandom import Seed
from mixreg.settings import whole_number
from mixreg_kmeans.default.passes import nearest_centres
from mixreg_kmeans.estimator import KMeans
from mixreg_kmeans.pictures.files import upright_8_bit


@dataclass(frozen=True)
class Quantized:
    """A picture in few colours."""

    image: Image.Image
    palette: NDArray[np.uint8]
    """One line for each colour in use: red, green and blue, or one level of grey."""
    error: float
    """The mean squared distance from a visible pixel to its new colour."""


def quantize(
    image: Image.Image,
    n_colours: int,
    *,
    n_init: int = 1,
    random_state: Seed = 1,
    n_jobs: int | None = None,
) -> Quantized:
    """``image`` in at most ``n_colours`` colours, upright, with its transparency unchanged.

    A pixel counts in proportion to its opacity, so hidden colours take no place in the palette.
    """
    n_colours, image = whole_number("n_colours (-k)", n_colours), upright_8_bit(image)
    pixels = np.array(image).reshape(image.height * image.width, -1)
    n_channels = 1 if image.mode.startswith("L") else 3
    opacity = pixels[:, -1] if image.mode.endswith("A") and pixels[:, -1].any() else None

    # Pixels of one colour become one weighted row.
    codes = np.zeros(len(pixels), np.int32)
    for channel in range(n_channels):
        codes |= pixels[:, channel].astype(np.int32) << 8 * channel
    totals = np.bincount(codes, opacity)
    visible = np.flatnonzero(totals)
    colours = (visible[:, None] >> 8 * np.arange(n_channels) & 255).astype(np.float64)
    weights = totals[visible] / totals[visible].sum()

    palette = colours
    if len(colours) > n_colours:
        fit = KMeans(n_colours, n_init=n_init, random_state=random_state, n_jobs=n_jobs)
        fit.fit(colours, sample_weight=weights)
        palette = np.tile(colours[0], (n_colours, 1))  # For a channel with one value.
        palette[:, fit.used_columns_] = fit.cluster_centers_.round()
        labels = nearest_centres(colours, palette, n_jobs)
    else:
        labels = np.arange(len(colours))

    lookup = np.full(codes.max() + 1, labels[0], np.int32)
    lookup[visible] = labels
    pixels[:, :n_channels] = palette.astype(np.uint8).take(lookup.take(codes), axis=0)
    result = image.copy()
    result.frombytes(pixels.tobytes())
    error = float(weights @ ((colours - palette[labels]) ** 2).sum(axis=1))
    return Quantized(result, palette[np.unique(labels)].astype(np.uint8), error)

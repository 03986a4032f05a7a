"""Principal components, by the quickest route that keeps their digits."""

from itertools import pairwise

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute.parallel import interruptible, map_threads, one_blas_thread

_SAFE_RATIO = 1e-6  # An eigenvalue of a product matrix is wrong by about 1e-16 of the largest.
_NEGLIGIBLE = 1e-20
_PRODUCTS_AT_ONCE = 2**23


@interruptible
def principal_axes(centred: Floats, most: int) -> tuple[Floats, Floats]:
    """Every variance above zero, falling, and the axes of up to ``most`` of them: d x A."""
    n, d = centred.shape
    squares, axes = np.linalg.eigh(centred.T @ centred if n > d else centred @ centred.T)
    most = min(most, n - 1, d)
    squares, axes = squares[::-1][: n - 1], axes[:, ::-1][:, :most]
    # The next variance matters too: it says whether anything is left outside the axes.
    if not squares[min(most, len(squares) - 1)] > _SAFE_RATIO * squares[0]:
        square = np.linalg.qr(centred if n > d else centred.T, mode="r")
        _, singular, rows = np.linalg.svd(square)
        squares, axes = singular[: n - 1] ** 2, rows[:most].T
    squares = squares[squares > _NEGLIGIBLE * squares[0]]
    axes = axes[:, : len(squares)]
    if n <= d:
        axes = (axes.T @ centred).T / np.sqrt(squares[: axes.shape[1]])
        if axes.size and squares[axes.shape[1] - 1] < _SAFE_RATIO * squares[0]:
            axes = np.linalg.qr(axes)[0]  # The product left traces of large axes in small ones.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return squares / (n - 1), np.ascontiguousarray(axes * signs)


@one_blas_thread()
def project(rows: Floats, mean: Floats, axes: Floats, n_jobs: int | None) -> Floats:
    """(rows − mean) axes, in blocks that do not depend on the number of threads."""
    scores = np.empty((len(rows), axes.shape[1]))
    n_blocks = max(1, min(len(rows) * axes.size // _PRODUCTS_AT_ONCE, len(rows) // 64))
    edges = [len(rows) * block // n_blocks for block in range(n_blocks + 1)]
    blocks = [slice(*pair) for pair in pairwise(edges)]
    map_threads(lambda block: np.matmul(rows[block], axes, out=scores[block]), blocks, n_jobs)
    scores -= mean @ axes
    return scores

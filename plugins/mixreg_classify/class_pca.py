"""The principal component model of one class, and its cross-validation."""

from typing import TypedDict

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.classification.folds import assign_folds, fold_count
from mixreg.compute.parallel import stop_if_cancelled
from mixreg_classify.components import principal_axes
from mixreg_classify.covariances import is_rounding

_LEAVE_ONE_OUT_UP_TO = 40
_ENOUGH_HELD_OUT = 20_000
_ENOUGH_TO_CHOOSE = 500  # Rows of each fold.
_AS_GOOD = 1.05
_SAFE_SHARE = 1e-3
_CELLS_AT_ONCE = 2**16


class ClassPCA(TypedDict):
    """``loadings`` is columns x A. ``variances`` goes on past A, to the rank of the class."""

    mean: Floats
    scale: Floats | None
    loadings: Floats
    variances: Floats


Fold = tuple[ClassPCA, Floats]
"""A model, and the rows that it was fitted without."""


def fit_pca(rows: Floats, n_components: int, *, scale: bool) -> ClassPCA:
    """The model of ``rows``, with fewer components if they have no more."""
    mean = np.einsum("ij->j", rows) / len(rows)
    centred, deviations = rows - mean, None
    if scale:
        deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(rows) - 1))
        deviations[is_rounding(deviations, mean)] = np.inf  # Constant in a fold: no weight.
        centred /= deviations
    variances, loadings = principal_axes(centred, n_components)
    return ClassPCA(mean=mean, scale=deviations, loadings=loadings, variances=variances)


def truncated(model: ClassPCA, n_components: int) -> ClassPCA:
    """The same model with its first components only."""
    return {**model, "loadings": np.ascontiguousarray(model["loadings"][:, :n_components])}


def preprocessed(model: ClassPCA, rows: Floats) -> Floats:
    """Rows centred, and perhaps scaled, as the class was."""
    centred = rows - model["mean"]
    return centred if model["scale"] is None else centred / model["scale"]


def scores_and_residuals(model: ClassPCA, rows: Floats) -> tuple[Floats, Floats]:
    """t = Pᵀx and e = x − Pt, for each preprocessed row x."""
    residuals, loadings = preprocessed(model, rows), model["loadings"]
    scores = residuals @ loadings
    residuals -= scores @ loadings.T
    return scores, residuals if loadings.shape[1] < len(loadings) else np.zeros_like(residuals)


def t2_and_q(model: ClassPCA, rows: Floats) -> Floats:
    """T² = Σ t² / λ and Q = Σ e² for each row: n x 2."""
    precisions = 1 / model["variances"][: model["loadings"].shape[1]]
    distances = np.empty((len(rows), 2))
    step = max(32, _CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        centred = preprocessed(model, rows[block])
        whole, squares = np.vecdot(centred, centred), np.square(centred @ model["loadings"])
        # Q = ‖x‖² − ‖t‖², except where that difference would cost digits.
        q = whole - squares.sum(axis=1)
        if len(unsure := np.flatnonzero(~(q > _SAFE_SHARE * whole))):
            residuals = scores_and_residuals(model, rows[start + unsure])[1]
            q[unsure] = np.vecdot(residuals, residuals)
        distances[block, 0], distances[block, 1] = squares @ precisions, q
    return distances


def fit_folds(rows: Floats, units: Ints, n_components: int, *, scale: bool) -> list[Fold]:
    """Models without each fold of whole ``units``, until enough rows have been held out."""
    n_folds = fold_count(None, int(units.max()) + 1, _LEAVE_ONE_OUT_UP_TO)
    fold_of = assign_folds(np.zeros_like(units), units, n_folds, random_state=1)
    folds: list[Fold] = []
    for fold in range(n_folds):
        stop_if_cancelled()
        training = rows.compress(fold_of != fold, axis=0)
        folds.append((fit_pca(training, n_components, scale=scale), rows[fold_of == fold]))
        if len(folds) > 2 and sum(len(held_out) for _, held_out in folds) >= _ENOUGH_HELD_OUT:
            break
    return folds


def prediction_errors(folds: list[Fold]) -> Floats:
    """The mean squared error in predicting each cell of a held-out row from its other cells.

    One entry for 1, 2, ... components. A row's own residual falls with every component, useful
    or not. Without cell j in the regression on the loadings, it is e_j / (1 − Σ_a P_ja²).
    """
    errors = np.zeros(min(model["loadings"].shape[1] for model, _ in folds))
    n_cells = 0
    for model, held_out in folds:
        residuals = preprocessed(model, held_out[:: 1 + len(held_out) // _ENOUGH_TO_CHOOSE])
        unexplained = np.ones(residuals.shape[1])
        n_cells += residuals.size
        for a, loading in enumerate(np.ascontiguousarray(model["loadings"].T[: len(errors)])):
            residuals -= np.outer(residuals @ loading, loading)
            unexplained -= loading**2
            squares = np.einsum("ij,ij->j", residuals, residuals)
            errors[a] += squares @ np.maximum(unexplained, 1e-12) ** -2
    return errors / n_cells


def fewest_good_components(errors: Floats) -> int:
    """The fewest components whose error is within 5% of the least."""
    return 1 + int((errors <= _AS_GOOD * errors.min()).argmax()) if len(errors) else 1

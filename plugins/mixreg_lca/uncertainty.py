"""Standard errors from the outer product of the rows' scores, as poLCA computes them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import blas, lapack
from scipy.sparse import csr_array

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compiled import kernel
from mixreg.inference.wald import Z_95, standard_errors
from mixreg.parallel import interruptible
from mixreg_lca.class_model import ClassModel
from mixreg_lca.model import CELLS_AT_ONCE, Model
from mixreg_lca.patterns import summed

MOST_PARAMETERS = 2500
"""Beyond this the covariance matrix, whose cost is cubic, is not computed."""
BOUNDARY = 1e-6
"""A probability this close to 0 or 1 counts as being there."""
_CUT_OFF = 2.0**-26
_ROUNDING = 2.0**-53
_MANY_PARAMETERS = 100
"""From here Cholesky's inverse is worth trying: it takes a tenth of the time."""


@interruptible
def pseudo_inverse(matrix: Floats) -> Floats:
    """Of a symmetric matrix, with the cut-off of R's ``ginv``."""
    if len(matrix) > _MANY_PARAMETERS:
        root, failed = lapack.dpotrf(matrix)
        if not failed:
            inverse = _mirrored(lapack.dpotri(root, overwrite_c=True)[0])
            # The norms bound the eigenvalues' ratio, so this inverse has nothing to cut off.
            if np.linalg.norm(matrix) * np.linalg.norm(inverse) * _CUT_OFF < 1:
                return np.asarray(inverse)
    values, vectors = np.linalg.eigh(matrix)
    kept = np.abs(values) > _CUT_OFF * np.abs(values).max(initial=0)
    return np.asarray(vectors[:, kept] / values[kept] @ vectors[:, kept].T)


def information(model: Model, point: Floats, outputs: Floats, weights: Floats) -> Floats:
    """Σ w·score·scoreᵀ over the model's rows.

    Many items leave most rows in no doubt of their class. Such a row's scores for the other
    classes' items are lost in rounding, so it adds to one block only.
    """
    possible = model.posteriors(outputs).max(axis=0) > _ROUNDING
    certain = possible.sum(axis=0) == 1
    total = _products(model, point, outputs, weights, ~certain, slice(None))
    for k in np.flatnonzero(possible[:, certain].any(axis=1)):
        own = slice(k, k + 1)
        block = _products(model, point, outputs, weights, certain & possible[k], own)
        _add_block(total, model.scored(own), block)
    return _mirrored(total)


def _products(
    model: Model, point: Floats, outputs: Floats, weights: Floats, chosen: Bools, classes: slice
) -> Floats:
    """The upper triangle of `information`'s block for ``classes``, over the chosen rows."""
    rows, size = np.flatnonzero(chosen), len(model.scored(classes))
    total, step = np.zeros((size, size), order="F"), max(256, CELLS_AT_ONCE // (2 * size))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        scores = model.scores(point, model.patterns.take(part), outputs[:, part].copy(), classes)
        scores *= np.sqrt(weights[part])
        total = blas.dsyrk(1.0, scores.T, 1.0, total, trans=True, overwrite_c=True)
    return total


@kernel()
def _add_block(total: Floats, places: Ints, block: Floats) -> None:
    """To the upper triangle. NumPy's indexing takes as long as the product behind the block."""
    for j in range(len(places)):
        for i in range(j + 1):
            total[places[i], places[j]] += block[i, j]


@kernel()
def _mirrored(upper: Floats) -> Floats:
    """The symmetric matrix with that upper triangle, in its place."""
    for j in range(len(upper)):
        for i in range(j + 1, len(upper)):
            upper[i, j] = upper[j, i]
    return upper


def _inverted(total: Floats) -> Floats:
    """The `pseudo_inverse` of `information`. A probability at 0 or 1 has none, and would be cut
    off; leaving it out first spares the rest an eigendecomposition."""
    known = total.diagonal() > _ROUNDING * total.diagonal().max()
    if known.all() or len(known) <= _MANY_PARAMETERS:
        return pseudo_inverse(total)
    inverse, block = np.zeros(total.shape), np.ix_(known, known)
    inverse[block] = pseudo_inverse(total[block])
    return inverse


def covariance(
    model: Model, point: Floats, outputs: Floats, squared_weights: Floats | None
) -> tuple[Floats, Floats]:
    """The covariance of the log-odds and coefficients, and the information behind it.

    With each pattern's sum of squared sampling weights it is the sandwich.
    """
    total = information(model, point, outputs, model.patterns.weights)
    inverse = _inverted(total)
    if squared_weights is None:
        return inverse, total
    return inverse @ information(model, point, outputs, squared_weights) @ inverse, total


def probability_errors(model: Model, point: Floats, covariance: Floats) -> Floats:
    """The standard error of each probability in ``point``, by the delta method."""
    errors = np.empty(model.edges[-1])
    sizes = np.diff(model.edges)
    for size in np.unique(sizes):
        runs = np.flatnonzero(sizes == size)[:, None]
        places = model.edges[runs] + np.arange(size)
        chances, own = point[places, None], places[:, 1:] - runs - 1
        slopes = (chances * (np.eye(size) - chances.transpose(0, 2, 1)))[:, :, 1:]
        variances = (slopes @ covariance[own[:, :, None], own[:, None]] * slopes).sum(axis=2)
        errors[places] = np.sqrt(np.maximum(variances, 0))
    return errors


def share_errors(model: ClassModel, point: Floats, covariance: Floats) -> Floats:
    """The standard errors of the mean priors, given the covariance of the coefficients."""
    rows, priors = model.patterns, model.priors(point, model.patterns)
    weighted = rows.design * (rows.weights / rows.weights.sum())[:, None]
    slopes = np.array(
        [
            ((own[1:] - priors[:, 1:]).T * priors[:, k] @ weighted).ravel()
            for k, own in enumerate(np.eye(model.n_classes))
        ]
    )
    return standard_errors(slopes @ covariance @ slopes.T)


def probability_intervals(estimates: Floats, errors: Floats, index: pd.Index) -> pd.DataFrame:
    """95% intervals, symmetric in the log-odds. A probability at 0 or 1 has none."""
    inside = np.where((estimates > BOUNDARY) & (estimates < 1 - BOUNDARY), estimates, np.nan)
    margin = Z_95 * errors / (inside * (1 - inside))
    odds = special.logit(inside)
    limits = {"lower": special.expit(odds - margin), "upper": special.expit(odds + margin)}
    return pd.DataFrame({"estimate": estimates, "se": errors, **limits}, index)


def first_step_influence(
    model: ClassModel, point: Floats, outputs: Floats, places: Ints
) -> Callable[[Floats], Floats]:
    """`ThreeStep`'s ``first_step``, for a model without covariates whose rows are at ``places``."""
    rows, free, profiles = model.patterns, model.free, model.profiles(point)[0]
    inverse = _inverted(information(model, point, outputs, rows.weights))
    answers, shares = rows.answers[0].T, model.shares(point)
    answered = answers >= 0
    categories = (answers + rows.edges[:-1].astype(np.int32))[answered]
    row_starts = np.concatenate([[0], answered.sum(axis=1).cumsum()])
    given = csr_array(
        (np.ones(len(categories)), categories, row_starts), shape=(len(rows), profiles.shape[1])
    )

    def item_totals(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, rows.edges[:-1], axis=1)[:, rows.owners])

    def influence(loadings: Floats) -> Floats:
        """scores · inverse · slope, where the slope is a score with other memberships."""
        merged = np.array([summed(column, places) for column in loadings.T])
        members = outputs * (merged - (outputs * merged).sum(axis=0))
        counts = np.asarray(members @ given)
        for_items = counts - profiles * item_totals(counts)
        change = np.zeros(len(point))
        change[free] = inverse @ np.concatenate([for_items.ravel(), members.sum(axis=1)])[free]
        of_items, of_shares = model.profiles(change)[0], change[model.n_item_entries :]
        by_class = given @ (of_items - item_totals(profiles * of_items)).T
        by_class += of_shares - shares @ of_shares
        return np.asarray(np.einsum("ik,ki->i", by_class, outputs)[places])

    return influence

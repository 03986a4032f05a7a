"""Standard errors from the outer product of the rows' scores, as poLCA computes them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.special import expit, logit

from mixreg.arrays import Floats, Ints
from mixreg.inference.wald import Z_95, standard_errors
from mixreg.parallel import interruptible
from mixreg_lca.class_model import ClassModel
from mixreg_lca.model import Model
from mixreg_lca.patterns import summed

MOST_PARAMETERS = 2500
"""Beyond this the covariance matrix, whose cost is cubic, is not computed."""
BOUNDARY = 1e-6
"""A probability this close to 0 or 1 counts as being there."""
_CUT_OFF = 2.0**-26
_MANY_PARAMETERS = (
    100  # From here Cholesky's inverse is worth trying: it takes a tenth of the time.
)


@interruptible
def pseudo_inverse(matrix: Floats) -> Floats:
    """Of a symmetric matrix, with the cut-off of R's ``ginv``."""
    if len(matrix) > _MANY_PARAMETERS:
        root, failed = lapack.dpotrf(matrix)
        if not failed:
            upper = lapack.dpotri(root)[0]
            inverse = upper + np.triu(upper, 1).T
            # The norms bound the eigenvalues' ratio, so this inverse has nothing to cut off.
            if np.linalg.norm(matrix) * np.linalg.norm(inverse) * _CUT_OFF < 1:
                return np.asarray(inverse)
    values, vectors = np.linalg.eigh(matrix)
    kept = np.abs(values) > _CUT_OFF * np.abs(values).max(initial=0)
    return np.asarray(vectors[:, kept] / values[kept] @ vectors[:, kept].T)


def information(model: Model, point: Floats, outputs: Floats, weights: Floats) -> Floats:
    """Σ w·score·scoreᵀ over the model's rows."""
    total = np.zeros((int(model.free.sum()),) * 2)
    for part, scores in model.scores(point, outputs):
        scores *= np.sqrt(weights[part])
        total += scores @ scores.T
    return total


def covariance(
    model: Model, point: Floats, outputs: Floats, squared_weights: Floats | None
) -> tuple[Floats, Floats]:
    """The covariance of the log-odds and coefficients, and the information behind it.

    With each pattern's sum of squared sampling weights it is the sandwich.
    """
    total = information(model, point, outputs, model.patterns.weights)
    inverse = pseudo_inverse(total)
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
    limits = {"lower": expit(logit(inside) - margin), "upper": expit(logit(inside) + margin)}
    return pd.DataFrame({"estimate": estimates, "se": errors, **limits}, index)


def first_step_influence(
    model: ClassModel, point: Floats, outputs: Floats, places: Ints
) -> Callable[[Floats], Floats]:
    """`ThreeStep`'s ``first_step``, for a model without covariates whose rows are at ``places``."""
    rows, free, profiles = model.patterns, model.free, model.profiles(point)[0]
    inverse = pseudo_inverse(information(model, point, outputs, rows.weights))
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

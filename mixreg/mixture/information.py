"""The covariance of a model's estimates, and how each row moves them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import interruptible
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.layout import BOUNDARY, REAL

if TYPE_CHECKING:
    from mixreg.mixture.model import Model

MOST_PARAMETERS = 2500
"""Beyond this the covariance matrix, whose cost is cubic, is not computed."""
CELLS_AT_ONCE = 2**18
ROUNDING = 2.0**-53
_CUT_OFF = 2.0**-26
_FLAT = 1e-6
"""A direction with less than this share of its parameters' own information has none."""
_MANY_PARAMETERS = 100
"""From here Cholesky's inverse is worth trying: it takes a tenth of the time."""


class Uncertainty(NamedTuple):
    """Of the free parameters, the covariance and the information; of the entries, the errors."""

    covariance: Floats
    information: Floats
    errors: Floats


def uncertainty(
    model: "Model[Any]",
    point: Floats,
    outputs: Floats,
    survey: Survey | None = None,
    observed: bool = False,
) -> Uncertainty:
    """At a maximum. With a ``survey`` that has sampling weights, it is the sandwich.

    An entry that can move without changing the likelihood has an error of NaN.
    """
    survey = survey if survey is not None and survey.sampling else None
    if survey is None and not (observed or model.observed_information):
        total = model.score_products(point, outputs, model.weights)
        covariance = _inverted(total)
        return Uncertainty(covariance, total, model.layout.errors(point, covariance))
    total, layout = model.information(point, outputs), model.layout
    # A logarithm with no information has run off to a bound, and is held there.
    least = np.zeros(layout.n_free + 1)
    least[layout.free[layout.sets != REAL]] = BOUNDARY
    sizes = np.abs(total.diagonal())
    units = np.divide(1, np.sqrt(sizes), out=np.zeros(len(sizes)), where=sizes > least[:-1])
    values, vectors = np.linalg.eigh(total * np.outer(units, units))
    vectors, known = vectors * units[:, None], values > _FLAT
    covariance = vectors[:, known] / values[known] @ vectors[:, known].T
    drift = layout.errors(point, vectors[:, ~known] @ vectors[:, ~known].T)
    if survey is not None:
        covariance = covariance @ score_covariance(model, point, outputs, survey) @ covariance
    errors = layout.errors(point, covariance)
    errors[drift > 0.01 * errors + BOUNDARY * (layout.sets >= 0)] = np.nan
    return Uncertainty(covariance, total, errors)


def score_covariance(model: "Model[Any]", point: Floats, outputs: Floats, survey: Survey) -> Floats:
    """That of the total score: the middle of the sandwich."""
    if survey.units is None:
        return model.score_products(point, outputs, survey.squares)
    return survey.covariance(all_scores(model, point, outputs))


def all_scores(model: "Model[Any]", point: Floats, outputs: Floats) -> Floats:
    """Rows x free parameters."""
    size = model.layout.n_free * len(model.rows)
    require_memory(48 * size, "Holding each row's scores", "Use fewer rows or classes.")
    return model.scores(point, model.rows, outputs).T


def products(
    scores: Callable[[Floats, Any, Floats], Floats],
    point: Floats,
    rows: Any,
    outputs: Floats,
    weights: Floats,
    chosen: Ints,
    size: int,
) -> Floats:
    """The upper triangle of Σ w·score·scoreᵀ over the ``chosen`` rows, for ``size`` scores."""
    total, step = np.zeros((size, size), order="F"), max(256, CELLS_AT_ONCE // (2 * size))
    for start in range(0, len(chosen), step):
        part = chosen[start : start + step]
        each = scores(point, rows.take(part), outputs[:, part].copy())
        each *= np.sqrt(weights[part])
        total = blas.dsyrk(1.0, each.T, 1.0, total, trans=True, overwrite_c=True)
    return total


def differences(
    model: "Model[Any]", function: Callable[[Floats], Floats], point: Floats, total: Floats
) -> Floats:
    """Central differences in each free parameter, with steps that suit the information."""
    layout, sizes = model.layout, np.abs(total.diagonal()) / model.weights.sum()
    longest = np.full(layout.n_free + 1, np.inf)
    # A log-odds that has run off has next to no information, and would get an enormous step.
    longest[layout.free] = 1e-2 * np.maximum(layout.scales, np.abs(point))
    longest[layout.free[layout.sets != REAL]] = 1e-3
    steps = np.minimum(1e-5 / np.sqrt(np.where(sizes > 0, sizes, 1)), longest[:-1])
    return np.array(
        [
            (function(layout.moved(point, move)) - function(layout.moved(point, -move))) / (2 * h)
            for h, move in zip(steps, np.diag(steps), strict=True)
        ]
    )


def first_step(
    model: "Model[Any]", point: Floats, outputs: Floats, observed: bool
) -> Callable[[Floats], Floats]:
    """For any model: each row's scores · covariance · the slope of Σ loadings·posteriors."""
    size = model.layout.n_free * (3 + 2 * model.n_classes) * len(model.rows)
    require_memory(8 * size, "Three-step analysis", "Use fewer rows or classes.")
    covariance, total, _ = uncertainty(model, point, outputs, observed=observed)
    moves = covariance @ model.scores(point, model.rows, outputs)
    slopes = differences(
        model, lambda near: model.evaluate(near)[2][: model.n_classes].ravel(), point, total
    )
    return lambda loadings: slopes @ loadings.ravel() @ moves


@interruptible
def pseudo_inverse(matrix: Floats) -> Floats:
    """Of a symmetric matrix, with the cut-off of R's ``ginv``."""
    if len(matrix) > _MANY_PARAMETERS:
        root, failed = lapack.dpotrf(matrix)
        if not failed:
            inverse = mirrored(lapack.dpotri(root, overwrite_c=True)[0])
            # The norms bound the eigenvalues' ratio, so this inverse has nothing to cut off.
            if np.linalg.norm(matrix) * np.linalg.norm(inverse) * _CUT_OFF < 1:
                return np.asarray(inverse)
    values, vectors = np.linalg.eigh(matrix)
    kept = np.abs(values) > _CUT_OFF * np.abs(values).max(initial=0)
    return np.asarray(vectors[:, kept] / values[kept] @ vectors[:, kept].T)


@kernel()
def mirrored(upper: Floats) -> Floats:
    """The symmetric matrix with that upper triangle, in its place."""
    for j in range(len(upper)):
        for i in range(j + 1, len(upper)):
            upper[i, j] = upper[j, i]
    return upper


def _inverted(total: Floats) -> Floats:
    """The `pseudo_inverse` of the scores' products. A probability at 0 or 1 has none, and would
    be cut off; leaving it out first spares the rest an eigendecomposition."""
    known = total.diagonal() > ROUNDING * total.diagonal().max()
    if known.all() or len(known) <= _MANY_PARAMETERS:
        return pseudo_inverse(total)
    inverse, block = np.zeros(total.shape), np.ix_(known, known)
    inverse[block] = pseudo_inverse(total[block])
    return inverse

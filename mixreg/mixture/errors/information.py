"""A `Model`'s information matrix, and its inverse."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import blas, lapack

from mixreg.arrays import Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import interruptible
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.errors.linearised import Linearised
from mixreg.mixture.layout import BOUNDARY, REAL, Layout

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


class Uncertainty(Linearised):
    """A `Model` at a maximum, in its free parameters. ``outputs`` are those of its ``evaluate``."""

    def __init__(
        self,
        model: "Model[Any]",
        point: Floats,
        outputs: Floats,
        survey: Survey | None = None,
        observed: bool = False,
    ) -> None:
        self.model, self.point, self.outputs = model, point, outputs
        self._flat: Floats | None = None
        if observed or model.observed_information or (survey is not None and survey.sampling):
            self.information = model.information(point, outputs)
            inverse, self._flat = _inverted_where_curved(self.information, model.layout)
        else:
            self.information = model.score_products(point, outputs, model.weights)
            inverse = _inverted(self.information)
        super().__init__(inverse, survey)

    @cached_property
    def errors(self) -> Floats:
        """Each entry's standard error; NaN if it can move without changing the likelihood."""
        layout = self.model.layout
        errors = layout.errors(self.point, self.covariance)
        if self._flat is not None:
            drift = layout.errors(self.point, self._flat @ self._flat.T)
            errors[drift > 0.01 * errors + BOUNDARY * (layout.sets >= 0)] = np.nan
        return errors

    @cached_property
    def scores(self) -> Floats:
        size = self.model.layout.n_free * len(self.model.rows)
        require_memory(48 * size, "Holding each row's scores", "Use fewer rows or classes.")
        return self.model.scores(self.point, self.model.rows, self.outputs).T

    def score_covariance(self, survey: Survey) -> Floats:
        """Without sampling units, the scores need not be held."""
        if survey.units is not None:
            return super().score_covariance(survey)
        return self.model.score_products(self.point, self.outputs, survey.squares)

    def estimate_slopes(self) -> Floats:
        return differences(self.model, self.model.reported, self.point, self.information)

    def posterior_slope(self, loadings: Floats) -> Floats:
        return np.asarray(self._posterior_slopes @ loadings.ravel())

    @cached_property
    def _posterior_slopes(self) -> Floats:
        model, k = self.model, self.model.n_classes
        size = 2 * k * model.layout.n_free * len(model.rows)
        require_memory(8 * size, "Three-step analysis", "Use fewer rows or classes.")

        def memberships(point: Floats) -> Floats:
            return model.memberships(model.evaluate(point)[2]).ravel()

        return differences(model, memberships, self.point, self.information)


class ClassUncertainty(Uncertainty):
    """Where each row is in one class, the scores are linear in the posteriors."""

    def posterior_slope(self, loadings: Floats) -> Floats:
        z, model = self.outputs, self.model
        shifted = z * (1 + loadings - (z * loadings).sum(axis=0))
        return np.asarray(model.scores(self.point, model.rows, shifted).sum(axis=1) - self._total)

    @cached_property
    def _total(self) -> Floats:
        return np.asarray(self.scores.sum(axis=0))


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


def _inverted_where_curved(total: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """The inverse of the observed information, and the directions in which there is none."""
    # A logarithm with no information has run off to a bound, and is held there.
    least = np.zeros(layout.n_free + 1)
    least[layout.free[layout.sets != REAL]] = BOUNDARY
    sizes = np.abs(total.diagonal())
    units = np.divide(1, np.sqrt(sizes), out=np.zeros(len(sizes)), where=sizes > least[:-1])
    values, vectors = np.linalg.eigh(total * np.outer(units, units))
    vectors, known = vectors * units[:, None], values > _FLAT
    return vectors[:, known] / values[known] @ vectors[:, known].T, vectors[:, ~known]

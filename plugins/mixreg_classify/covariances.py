"""Class means, and whiteners W with W Σ Wᵀ = I for own or pooled covariances Σ."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.parallel import interruptible
from mixreg.limits import require_memory

REMEDY = "Use fewer variables: pca=N (--pca N) or stepwise=True (--stepwise)."
_OWN_TOLERANCE = 1e-7  # R's, for the rank of a QR factorisation.
_ROUNDING = 1e-13
_SAFE_PIVOT = 1e-2  # Below it, forming the scatter matrix would cost digits that matter.
_CELLS_AT_ONCE = 2**16


class Classes:
    """The rows of a table, split by class."""

    def __init__(self, values: Floats, codes: Ints, sizes: Ints) -> None:
        self.values, self.codes, self.sizes = values, codes, sizes
        self.means = np.zeros((len(sizes), values.shape[1]))
        _class_means(values, codes, sizes, self.means)

    def residuals(self, g: int | None = None) -> Floats:
        """Rows minus their class mean: those of class ``g``, or all."""
        if g is None:
            return self.values - self.means[self.codes]
        residuals: Floats = self.values[self.codes == g] - self.means[g]
        return residuals

    @cached_property
    def scatters(self) -> Floats:
        """Σ (x − μ_g)(x − μ_g)ᵀ over each class: G x d x d."""
        n_classes, d = self.means.shape
        require_memory(24 * n_classes * d * d, "Each class's covariance matrix", REMEDY)
        scatters = np.zeros((n_classes, d, d))
        step = max(_CELLS_AT_ONCE // d, 64 * n_classes, d)
        gathered = np.empty((min(step, len(self.codes)), d))
        for start in range(0, len(self.codes), step):
            rows = slice(start, start + step)
            counts = np.bincount(self.codes[rows], minlength=n_classes)
            ends = counts.cumsum() - counts
            _gather(self.values[rows], self.codes[rows], self.means, ends, gathered)
            for scatter, count, end in zip(scatters, counts, ends, strict=True):
                block = gathered[end - count : end]
                scatter += block.T @ block
        return scatters

    def own_whiteners(self, divisors: Ints, names: list[str], variables: list[str]) -> Floats:
        """A lower triangular whitener of each scatter matrix over its divisor: G x d x d."""
        d = len(variables)
        if self.sizes.min() <= d:
            g = int(self.sizes.argmin())
            if self.sizes[g] == 1:
                raise InputError(
                    f"Class '{names[g]}' has one row, so its covariance is singular "
                    "(n_samples = 1). Leave the class out, or pool the covariances, as LDA does."
                )
            raise InputError(
                f"Class '{names[g]}' has {self.sizes[g]} rows for {d} variables, so its "
                f"covariance is singular: it needs more rows than variables. {REMEDY}"
            )
        whiteners = np.empty_like(self.scatters)
        for g, scatter in enumerate(self.scatters):
            spreads = np.sqrt(scatter.diagonal())
            dependent = is_rounding(spreads / np.sqrt(self.sizes[g]), self.means[g])
            if not dependent.any():
                root = _root(scatter, spreads, lambda g=g: self.residuals(g))  # type: ignore[misc]
                dependent = np.abs(root.diagonal()) < _OWN_TOLERANCE
            if dependent.any():
                raise InputError(
                    f"In class '{names[g]}', {variables[dependent.argmax()]!r} is constant or "
                    f"follows from the columns before it, so the covariance is singular. {REMEDY}"
                )
            whiteners[g] = lapack.dtrtri(root)[0].T * (np.sqrt(divisors[g]) / spreads)
        return whiteners

    def pooled_whitener(
        self, divisor: int, variables: list[str], tol: float, *, r_compat: bool = False
    ) -> Floats:
        """A whitener of the pooled covariance: r x d, without the collinear directions."""
        n, d = self.values.shape
        if n - len(self.sizes) < (1 if r_compat else d):
            raise InputError(
                f"{n} rows in {len(self.sizes)} classes can support {n - len(self.sizes)} "
                f"variables, and there are {d}, so the covariance is singular. {REMEDY}"
            )
        scatter = self.scatters.sum(axis=0)
        spreads = np.sqrt(scatter.diagonal())
        deviations = spreads / np.sqrt(n - 1)
        constant = is_rounding(deviations, np.abs(self.means).max(axis=0))
        if (constant := constant | (r_compat & (deviations < tol))).any():
            raise InputError(
                f"{variables[constant.argmax()]!r} is constant within the classes"
                f"{', by the absolute test of R' if r_compat else ''}, so the covariance is "
                "singular. Drop it if it only repeats the labels. " + REMEDY
            )
        root = _root(scatter, spreads, self.residuals) * np.sqrt((n - 1) / divisor)
        _, singular, axes = interruptible(np.linalg.svd)(root, full_matrices=False)
        kept = singular > tol
        whitener: Floats = axes[kept] / singular[kept, None] / deviations
        return whitener


def is_rounding(deviations: Floats, means: Floats) -> Bools:
    """Whether standard deviations are no more than the rounding of values near ``means``."""
    return deviations <= _ROUNDING * np.abs(means)


def _root(scatter: Floats, spreads: Floats, residuals: Callable[[], Floats]) -> Floats:
    """The upper triangular R for which RᵀR is the correlation matrix."""
    root, failed = lapack.dpotrf(scatter / spreads / spreads[:, None])
    if failed or root.diagonal().min() < _SAFE_PIVOT:
        root = interruptible(np.linalg.qr)(residuals() / spreads, mode="r")
    return np.asarray(root, np.float64)


@kernel()
def _class_means(values: Floats, codes: Ints, sizes: Ints, means: Floats) -> None:
    """Sums are taken about a row of the class, so that a large offset costs no digits."""
    n, d = values.shape
    anchors = np.zeros(len(sizes), np.int64)
    for i in range(n):
        anchors[codes[i]] = i
    for i in range(n):
        row, anchor, sums = values[i], values[anchors[codes[i]]], means[codes[i]]
        for j in range(d):
            sums[j] += row[j] - anchor[j]
    for g in range(len(sizes)):
        for j in range(d):
            means[g, j] = values[anchors[g], j] + means[g, j] / sizes[g]


@kernel()
def _gather(values: Floats, codes: Ints, means: Floats, places: Ints, gathered: Floats) -> None:
    """Write each row, minus its class mean, at its class's next place."""
    for i in range(len(values)):
        g = codes[i]
        for j in range(values.shape[1]):
            gathered[places[g], j] = values[i, j] - means[g, j]
        places[g] += 1

"""Linear algebra on small matrices, where a call to LAPACK costs more than the arithmetic."""

import math

from mixreg.arrays import Floats
from mixreg.compiled import kernel
from mixreg_gmm.state import EPSILON

# These allocate nothing, so they need no reference counts; sums may be reordered, to vectorise.
small_kernel = kernel(_nrt=False, fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True)

_MOST_SWEEPS = 60
_NULL = 1e-25  # A row this much shorter than another is zero; turning it further would underflow.


@small_kernel
def geometric_mean(values: Floats) -> float:
    """0 if a value is not positive."""
    product, log_product = 1.0, 0.0
    for j in range(len(values)):
        if not values[j] > 0.0:
            return 0.0
        if not 1e-8 < product < 1e8:
            product, log_product = 1.0, log_product + math.log(product)
        product *= values[j]
    return math.exp((log_product + math.log(product)) / len(values))


@small_kernel
def whiten(matrix: Floats, whitener: Floats, noise: float) -> float:
    """Set ``whitener`` to L⁻¹, where matrix = L Lᵀ, and return the log determinant.

    The result is NaN if the matrix is singular as far as rounding can tell: if the share of some
    column's variance that the others leave unexplained, 1 / (Γ_aa (Γ⁻¹)_aa), is below ``noise``.
    """
    d = len(matrix)
    log_det = 0.0
    for a in range(d):
        # Row a of L is L⁻¹ matrix[a, :a]. It is kept in the upper triangle while it is in use.
        pivot = matrix[a, a]
        for b in range(a):
            entry = 0.0
            for c in range(b + 1):
                entry += whitener[b, c] * matrix[a, c]
            whitener[b, a] = entry
            pivot -= entry * entry
        if not 0.0 < pivot < math.inf:
            return math.nan
        log_det += math.log(pivot)
        whitener[a, a] = scale = 1.0 / math.sqrt(pivot)
        for c in range(a):
            whitener[a, c] = 0.0
        for b in range(a):
            factor, whitener[b, a] = scale * whitener[b, a], 0.0
            for c in range(b + 1):
                whitener[a, c] -= factor * whitener[b, c]
    for a in range(d):
        precision = 0.0
        for b in range(a, d):
            precision += whitener[b, a] * whitener[b, a]
        if not noise * matrix[a, a] * precision < 1.0:
            return math.nan
    return log_det


@small_kernel
def multiply(left: Floats, right: Floats, product: Floats) -> None:
    """product = left rightᵀ"""
    for a in range(len(left)):
        for b in range(len(right)):
            entry = 0.0
            for c in range(left.shape[1]):
                entry += left[a, c] * right[b, c]
            product[a, b] = entry


@small_kernel
def compose(axes: Floats, variances: Floats, covariance: Floats) -> None:
    """covariance = Σⱼ variances[j] axes[j] axes[j]ᵀ"""
    d = len(axes)
    for a in range(d):
        for b in range(a + 1):
            entry = 0.0
            for j in range(d):
                entry += variances[j] * axes[j, a] * axes[j, b]
            covariance[a, b] = covariance[b, a] = entry


@small_kernel
def rotate(matrix: Floats, p: int, q: int, cos: float, sin: float) -> None:
    """Turn rows p and q in their plane."""
    for c in range(matrix.shape[1]):
        x, y = matrix[p, c], matrix[q, c]
        matrix[p, c], matrix[q, c] = cos * x - sin * y, sin * x + cos * y


@small_kernel
def orthogonalise(rows: Floats, basis: Floats, lengths: Floats) -> None:
    """Hestenes's method: turn pairs of ``rows`` until all are orthogonal, and ``basis`` with them.

    If rows = basis M on entry, their ``lengths`` become the singular values of M. A basis that
    served for a similar M needs only a sweep or two.
    """
    d = len(rows)
    for _ in range(_MOST_SWEEPS):
        worst_cosine = worst_sine = 0.0
        for p in range(d - 1):
            for q in range(p + 1, d):
                pp = qq = pq = 0.0
                for c in range(d):
                    pp += rows[p, c] * rows[p, c]
                    qq += rows[q, c] * rows[q, c]
                    pq += rows[p, c] * rows[q, c]
                squared_cosine = (pq / pp) * (pq / qq)
                if squared_cosine > EPSILON**2 and min(pp, qq) > _NULL**2 * max(pp, qq):
                    ratio = (qq - pp) / (2.0 * pq)
                    tan = 1.0 / (ratio + math.copysign(math.sqrt(1.0 + ratio * ratio), ratio))
                    cos = 1.0 / math.sqrt(1.0 + tan * tan)
                    rotate(rows, p, q, cos, cos * tan)
                    rotate(basis, p, q, cos, cos * tan)
                    worst_cosine = max(worst_cosine, squared_cosine)
                    worst_sine = max(worst_sine, max(tan * tan, squared_cosine))
        # A sweep leaves behind about the product of what it found and how far it turned.
        if worst_cosine * worst_sine < 1e-28:
            break
    for p in range(d):
        square = 0.0
        for c in range(d):
            square += rows[p, c] * rows[p, c]
        lengths[p] = math.sqrt(square)


@small_kernel
def eigen(matrix: Floats, axes: Floats, values: Floats, work: Floats) -> None:
    """The eigenvalues of a scatter matrix, descending. ``axes`` holds a guess at the eigenvectors,
    in rows, and is turned into them."""
    d = len(matrix)
    multiply(axes, matrix, work)
    orthogonalise(work, axes, values)
    for last in range(1, d):
        p = last
        while p and values[p - 1] < values[p]:
            values[p - 1], values[p] = values[p], values[p - 1]
            rotate(axes, p - 1, p, 0.0, 1.0)
            p -= 1


@small_kernel
def polar(transposed: Floats, basis: Floats, factor: Floats, lengths: Floats, work: Floats) -> None:
    """Set ``factor`` to the orthogonal matrix nearest to ``transposed``ᵀ; to I if that is 0."""
    d = len(factor)
    multiply(basis, transposed, work)
    orthogonalise(work, basis, lengths)
    longest = 0.0
    for p in range(d):
        longest = max(longest, lengths[p])
    for p in range(d):
        lengths[p] *= lengths[p] > 2.0 * _NULL * longest
        for c in range(d):
            work[p, c] = work[p, c] / lengths[p] if lengths[p] else 0.0
    for p in range(d):
        if not lengths[p] > 0.0:
            _complete(work, p)
    for a in range(d):
        for c in range(d):
            factor[a, c] = 0.0 if longest else 1.0 * (a == c)
        for p in range(d if longest else 0):
            for c in range(d):
                factor[a, c] += basis[p, a] * work[p, c]


@small_kernel
def _complete(rows: Floats, p: int) -> None:
    """Make the zero row p a unit vector orthogonal to the other rows, which are orthonormal."""
    d = len(rows)
    freest, most_room = 0, 0.0
    for c in range(d):
        room = 1.0
        for q in range(d):
            room -= rows[q, c] * rows[q, c]
        if room > most_room:
            freest, most_room = c, room
    for c in range(d):
        entry = 1.0 * (c == freest)
        for q in range(d):
            if q != p:
                entry -= rows[q, freest] * rows[q, c]
        rows[p, c] = entry / math.sqrt(most_room)

"""Linear algebra on small matrices, where a call to LAPACK costs more than the arithmetic.

Rows that are worked on in lanes are padded with zeros, to the length `mixreg.compute.lanes.padded`.
"""

import math
from typing import Any

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import SHORT, fma, full_short, load_short, store
from mixreg_gmm.state import EPSILON

# These allocate nothing, so they need no reference counts; sums may be reordered, to vectorise.
_OPTIONS: dict[str, Any] = {
    "allocates": False,
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}
callable_small_kernel = kernel(**_OPTIONS)
small_kernel = kernel(**_OPTIONS, no_cpython_wrapper=True)
"""For other kernels only: without an entry from Python, it compiles sooner."""
inlined_kernel = kernel(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)
"""For those that do less work than passing their arrays would take."""

MOST_SWEEPS = 60
ROUNDING = 1e-14  # A pivot below this share of its column's scatter is all rounding.
NULL = 1e-25  # A row this much shorter than another is zero; turning it further would underflow.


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
    log_det, det = 0.0, 1.0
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
        if not 1e-8 < det < 1e8:
            log_det, det = log_det + math.log(det), 1.0
        det *= pivot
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
    return log_det + math.log(det)


@inlined_kernel
def multiply(left: Floats, right: Floats, product: Floats, add: bool) -> None:
    """Set ``product`` to left right, or ``add`` that. Four rows at once share what is read."""
    for block in range((len(product) + 3) // 4):
        a, last = 4 * block, max(0, len(product) - 1)
        b, c, e = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for part in range(right.shape[1] // SHORT):
            column = part * SHORT
            row_a = row_b = row_c = row_e = full_short(0.0)
            if add:
                row_a, row_b = load_short(product, a, column), load_short(product, b, column)
                row_c, row_e = load_short(product, c, column), load_short(product, e, column)
            for j in range(len(right)):
                row = load_short(right, j, column)
                row_a, row_b = fma(row, left[a, j], row_a), fma(row, left[b, j], row_b)
                row_c, row_e = fma(row, left[c, j], row_c), fma(row, left[e, j], row_e)
            store(row_a, product, a, column)
            store(row_b, product, b, column)
            store(row_c, product, c, column)
            store(row_e, product, e, column)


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


@inlined_kernel
def rotate(matrix: Floats, p: int, q: int, cos: float, sin: float) -> None:
    """Turn rows p and q in their plane."""
    for c in range(0, matrix.shape[1], SHORT):
        x, y = load_short(matrix, p, c), load_short(matrix, q, c)
        store(fma(x, cos, y * -sin), matrix, p, c)
        store(fma(y, cos, x * sin), matrix, q, c)


@inlined_kernel
def _pair(turn: int, table: int, ring: int) -> tuple[int, int]:
    """Who meets at a table in one turn of a round robin. An odd number of players move in a
    ``ring``; one more, if there is one, stays at table 0."""
    p, q = turn + table, turn - table
    return p - ring * (p >= ring), (q + ring * (q < 0) if table else ring)


@small_kernel
def turn_pairs(rows: Floats, basis: Floats, squares: Floats) -> bool:
    """A sweep of Hestenes's method: turn each pair of ``rows`` to be orthogonal, and ``basis`` with
    them. Returns whether all are now orthogonal, as far as rounding can tell.

    If rows = basis M, their lengths tend to the singular values of M. The pairs of one turn share
    no row, so the processor need not wait for one before it begins the next.
    """
    d = len(rows)
    ring = (d - 1) | 1
    for p in range(d):
        squares[p] = dot(rows, p, p)
    worst_cosine = worst_sine = 0.0
    for turn in range(ring):
        for table in range(d % 2, (d + 1) // 2):
            p, q = _pair(turn, table, ring)
            pp, qq, pq = squares[p], squares[q], dot(rows, p, q)
            squared_cosine = (pq / pp) * (pq / qq)
            if squared_cosine > EPSILON**2 and min(pp, qq) > NULL**2 * max(pp, qq):
                cos, sin = _half_angle(2.0 * pq / (qq - pp))
                rotate(rows, p, q, cos, sin)
                rotate(basis, p, q, cos, sin)
                shift = sin * (2.0 * cos * pq - sin * (qq - pp))
                squares[p], squares[q] = pp - shift, qq + shift
                worst_cosine = max(worst_cosine, squared_cosine)
                worst_sine = max(worst_sine, max(sin * sin, squared_cosine))
    # A sweep leaves behind about the product of what it found and how far it turned.
    return worst_cosine * worst_sine < 1e-28


@inlined_kernel
def dot(rows: Floats, p: int, q: int) -> float:
    """The product of two padded rows."""
    products = full_short(0.0)
    for c in range(0, rows.shape[1], SHORT):
        products = fma(load_short(rows, p, c), load_short(rows, q, c), products)
    return lanes.total(products)


@inlined_kernel
def _half_angle(tan: float) -> tuple[float, float]:
    """The cosine and sine of ½ arctan(tan)."""
    square = tan * tan
    if square < 1e-8:  # Taylor's series, whose next terms are lost in rounding.
        return 1.0 - 0.125 * square, tan * (0.5 - 0.1875 * square)
    if square > 1e32:
        return math.sqrt(0.5), math.copysign(math.sqrt(0.5), tan)
    side = 1.0 + math.sqrt(1.0 + square)
    length = math.sqrt(side * side + square)
    return side / length, tan / length


@small_kernel
def eigen(matrix: Floats, axes: Floats, values: Floats, work: Floats) -> None:
    """The eigenvalues of a scatter matrix, descending. ``axes`` holds a guess at the eigenvectors,
    in rows, and is turned into them. ``work`` holds two padded matrices."""
    d = len(matrix)
    for a in range(d):
        for b in range(d):
            work[1, a, b] = matrix[a, b]
    multiply(axes, work[1], work[0], False)
    for _ in range(MOST_SWEEPS):
        if turn_pairs(work[0], axes, values):
            break
    for p in range(d):
        values[p] = math.sqrt(dot(work[0], p, p))
    for last in range(1, d):
        p = last
        while p and values[p - 1] < values[p]:
            values[p - 1], values[p] = values[p], values[p - 1]
            rotate(axes, p - 1, p, 0.0, 1.0)
            p -= 1


@small_kernel
def transpose(matrix: Floats, transposed: Floats) -> None:
    """The padding is left as it is."""
    for a in range(len(matrix)):
        for b in range(len(matrix)):
            transposed[b, a] = matrix[a, b]

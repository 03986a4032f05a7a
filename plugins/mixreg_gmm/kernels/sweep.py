"""One pass over the rows: the E-step, fused with the sums that the next M-step needs.

The n x G posteriors are never stored. Each line works on a strip of 32 rows at once.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import PARTS, WIDTH, add_products, fma, load, store
from mixreg_gmm.kernels.gaps import add_conditional_covariances, fill_gaps, find_gaps, new_gaps
from mixreg_gmm.state import SWEEP, Moments, Parameters, RowBlock

Sweep = Callable[[RowBlock, Parameters, Moments, Floats], None]

_NEVER = -1e300  # The log of an impossible event; finite, so that differences are never NaN.
_BITS = 1 / math.log(2)  # In a natural logarithm of 1.
_NEGLIGIBLE = 53  # A posterior below 2⁻⁵³ is lost in the rounding of the sums.
_STRIPS_PER_LOG = 32  # Each total is between 1 and G + 1, so their product cannot overflow.


@cache
def sweep_kernel(with_gaps: bool) -> Sweep:
    """The kernel, without the code for gaps if there are none."""

    def sweep(block: RowBlock, mixture: Parameters, moments: Moments, results: Floats) -> None:
        """Fill ``moments``. If ``results`` is not empty, fill it instead: for each strip, G + 1
        posteriors, the log density and, with gaps, the d expected values."""
        strips, weights, known = block
        means, whiteners, log_heights = mixture.means, mixture.whiteners, mixture.log_heights
        g, d, width = whiteners.shape
        n_terms = g + 1 if log_heights[g] > -np.inf else g
        centred = np.empty((g, d, WIDTH))
        terms = np.empty((g + 1, 1, WIDTH))
        n_negligible, skipped_at = 0, np.zeros(g + 1)  # The last strip that skipped each, from 1.
        # For each component, the partial sums of z, then of z c and z c cᵀ column by column.
        sums = np.zeros((g + 1, 1 + d + (d if width == 1 else d * (d + 1) // 2), PARTS))
        # Σ log density = Σ largest + Σ log total. Rows of weight 1 share one log of a product.
        logs, product = np.zeros((2, PARTS)), np.empty(WIDTH)
        n_plain = 0 if len(results) else len(strips) - len(weights)
        store(1.0, product, 0)
        if with_gaps:
            gaps = new_gaps(mixture)

        for s in range(len(strips)):
            if with_gaps:
                has_gaps = find_gaps(strips[s], gaps)

            # terms[k] = log πₖ φ(x; μₖ, Γₖ) = log height − ½ ‖whitener (x − μₖ)‖², in bits.
            for k in range(g):
                if with_gaps:
                    for a in range(d):
                        store(load(strips, s, a) - means[k, a], centred, k, a)
                    if has_gaps:
                        fill_gaps(k, centred, gaps)
                squares = lanes.full(0.0)
                for a in range(d):
                    c = load(centred, k, a) if with_gaps else load(strips, s, a) - means[k, a]
                    store(c, centred, k, a)
                    y = c * whiteners[k, a, a if width > 1 else 0]
                    for b in range(a if width > 1 else 0):
                        y = fma(load(centred, k, b), whiteners[k, a, b], y)
                    squares = fma(y, y, squares)
                squares = lanes.minimum(squares, -_NEVER)
                store(fma(squares, -0.5 * _BITS, log_heights[k] * _BITS), terms, k)
                if with_gaps and has_gaps:
                    store(fma(load(gaps.log_factors, 0), _BITS, load(terms, k)), terms, k)
            store(float(log_heights[g]) * _BITS, terms, g)
            for k in range(n_terms if len(known) else 0):
                held, term = load(known, s), load(terms, k)
                if_held = lanes.if_less(lanes.absolute(held - k), 0.5, term, _NEVER)
                store(lanes.if_less(held, 0.0, term, if_held), terms, k)

            largest = lanes.full(_NEVER)
            for k in range(n_terms):
                largest = lanes.maximum(load(terms, k), largest)
            # Looking for negligible components has its cost, so it goes on only while it finds any.
            looking, n_negligible = not len(results) and (n_negligible or s % 8 == 2), 0
            for k in range(n_terms):
                below = load(terms, k) - largest
                if looking and lanes.smallest(0.0 - below) > _NEGLIGIBLE:
                    n_negligible, skipped_at[k] = n_negligible + 1, s + 1
                    store(0.0, terms, k)
                else:
                    store(lanes.exp2(below), terms, k)
            total = lanes.full(0.0)
            for k in range(n_terms):
                total += load(terms, k)
            weighted_strip = s - (len(strips) - len(weights))
            weight = load(weights, weighted_strip) if weighted_strip >= 0 else lanes.full(1.0)
            add_products(weight, largest, logs, 0)
            store(load(product, 0) * total, product, 0)
            if s + 1 >= n_plain or s % _STRIPS_PER_LOG == 0:
                log_total = lanes.log(load(product, 0))
                add_products(weight, log_total, logs, 1)
                store(1.0, product, 0)
                if len(results):
                    store(fma(largest, 1 / _BITS, log_total), results, s, g + 1)

            if len(results):
                for k in range(n_terms):
                    store(load(terms, k) / total, results, s, k)
                if with_gaps:
                    for a in range(d):
                        expected = lanes.full(0.0)
                        for k in range(g):
                            value = load(centred, k, a) + means[k, a]
                            expected = fma(load(results, s, k), value, expected)
                        store(expected, results, s, g + 2 + a)
                continue

            scale = weight / total
            for k in range(n_terms):
                if skipped_at[k] == s + 1:
                    continue
                z = load(terms, k) * scale
                store(z, terms, k)
                add_products(z, 1.0, sums, k, 0)
                if k == g:
                    break
                if width == 1:
                    for a in range(d):
                        c = load(centred, k, a)
                        add_products(z, c, sums, k, 2 * a + 1)
                        add_products(z * c, c, sums, k, 2 * a + 2)
                    continue
                place = 1
                for a in range(d):
                    weighted = load(terms, k) * load(centred, k, a)
                    add_products(weighted, 1.0, sums, k, place)
                    for b in range(a + 1):
                        add_products(weighted, load(centred, k, b), sums, k, place + 1 + b)
                    place += a + 2
            if with_gaps and has_gaps:
                add_conditional_covariances(terms, gaps)

        if len(results):
            return
        loglik = log_max_z = 0.0
        for part in range(PARTS):
            loglik += logs[0, part] / _BITS + logs[1, part]
            log_max_z -= logs[1, part]
        moments.scores[0], moments.scores[1] = loglik, log_max_z
        for k in range(g + 1):
            for place in range(sums.shape[1]):
                for part in range(1, PARTS):
                    sums[k, place, 0] += sums[k, place, part]
            moments.sizes[k] = sums[k, 0, 0]
            place = 1
            for a in range(d if k < g else 0):
                moments.centres[k, a], moments.sums[k, a] = means[k, a], sums[k, place, 0]
                place += 1
                for b in range(min(a + 1, width)):
                    moments.products[k, a, b] = sums[k, place, 0]
                    if with_gaps:
                        moments.products[k, a, b] += gaps.scatter[k, a, b]
                    place += 1

    return kernel(SWEEP)(sweep)

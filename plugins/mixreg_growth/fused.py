"""The E-step of normal trajectories in one pass. `mixreg_growth.normal` has the formulas."""

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel


@kernel()
def e_step(strips: Floats, forms: Floats, stats: Floats) -> float:
    """The log-likelihood. Adds to ``stats``, which is classes x moments x sums·`lanes.PARTS`.

    ``strips`` has each person's sums and then the weight. The first form includes −2 log share.
    """
    n_classes, _, n_sums = forms.shape
    moments, logs = np.ones((n_classes, 6, lanes.WIDTH)), np.empty((n_classes, lanes.WIDTH))
    scales, loglik = np.empty((n_classes, lanes.WIDTH)), 0.0
    for s in range(len(strips)):
        peak = lanes.full(-np.inf)
        for k in range(n_classes):
            b = c1 = c2 = m11 = m12 = m22 = lanes.full(0.0)
            for j in range(n_sums):
                b = lanes.fma(lanes.load(strips, s, j), forms[k, 0, j], b)
            for j in range(n_sums):
                c1 = lanes.fma(lanes.load(strips, s, j), forms[k, 1, j], c1)
                c2 = lanes.fma(lanes.load(strips, s, j), forms[k, 2, j], c2)
            for j in range(n_sums):
                if forms[k, 3, j] or forms[k, 4, j] or forms[k, 5, j]:  # M does not depend on y.
                    m11 = lanes.fma(lanes.load(strips, s, j), forms[k, 3, j], m11)
                    m12 = lanes.fma(lanes.load(strips, s, j), forms[k, 4, j], m12)
                    m22 = lanes.fma(lanes.load(strips, s, j), forms[k, 5, j], m22)
            v11 = 1.0 / m11
            ratio = m12 * v11
            v22, c2 = 1.0 / (m22 - ratio * m12), c2 - ratio * c1
            u2 = c2 * v22
            log = -0.5 * (b - c1 * c1 * v11 - c2 * u2)
            peak = lanes.maximum(peak, log)
            lanes.store(log, logs, k)
            lanes.store(lanes.sqrt(v11 * v22), scales, k)
            u1, v12 = c1 * v11 - ratio * u2, 0.0 - ratio * v22
            lanes.store(u1, moments, k, 1)
            lanes.store(u2, moments, k, 2)
            lanes.store(u1 * u1 + v11 - ratio * v12, moments, k, 3)
            lanes.store(u1 * u2 + v12, moments, k, 4)
            lanes.store(u2 * u2 + v22, moments, k, 5)
        total = lanes.full(0.0)
        for k in range(n_classes):
            density = lanes.exp(lanes.load(logs, k) - peak) * lanes.load(scales, k)
            lanes.store(density, logs, k)
            total += density
        weights = lanes.load(strips, s, n_sums)
        loglik += lanes.total(weights * (peak + lanes.log(total)))
        weights /= total
        for k in range(n_classes):
            for a in range(6):
                z = lanes.load(logs, k) * weights * lanes.load(moments, k, a)
                for j in range(n_sums):
                    lanes.add_products(z, lanes.load(strips, s, j), stats, k, a, j * lanes.PARTS)
    return loglik

"""The E-step and the sums for the next M-step in one pass, where each row has its own class."""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.mixture.responses import LARGEST_ETA, NORMAL, POISSON


@kernel()
def sweep(
    strips: Floats, family: int, coefficients: Floats, variances: Floats, log_shares: Floats
) -> tuple[float, Floats]:
    """The log-likelihood without its constant, and classes x (p + 1) x (p + 2) of sums.

    For the slope s and the curvature c of the log density in η, the first p rows hold
    Σ z·c·xxᵀ and then Σ z·s·x. The last row begins with Σ z and Σ z·s².
    """
    n_classes, p = coefficients.shape
    sums = np.zeros((n_classes, p + 1, (p + 2) * lanes.PARTS))
    scratch = np.empty((3, n_classes, lanes.WIDTH))
    logs, slopes, curves = scratch[0], scratch[1], scratch[2]
    loglik, levels = np.zeros(lanes.PARTS), log_shares - np.log(variances) / 2
    for s in range(len(strips)):
        peak = lanes.full(-math.inf)
        for k in range(n_classes):
            eta = lanes.load(strips, s, p + 2)
            for j in range(p):
                eta = lanes.fma(lanes.load(strips, s, j), coefficients[k, j], eta)
            y = lanes.load(strips, s, p)
            if family == NORMAL:
                curve = lanes.full(1 / variances[k])
                slope = (y - eta) * curve
                log = (eta - y) * slope * 0.5
            elif family == POISSON:
                curve = lanes.exp(lanes.minimum(eta, LARGEST_ETA))
                slope, log = y - curve, y * eta - curve
            else:
                trials, odds = lanes.load(strips, s, p + 1), lanes.exp(0.0 - lanes.absolute(eta))
                rarer = odds / (1.0 + odds)
                curve = trials * rarer * (1.0 - rarer)
                slope = lanes.if_less(eta, 0.0, y - trials * rarer, y - trials + trials * rarer)
                log = y * eta - trials * (lanes.maximum(eta, 0.0) + lanes.log(1.0 + odds))
            log += levels[k]
            peak = lanes.maximum(peak, log)
            lanes.store(log, logs, k)
            lanes.store(slope, slopes, k)
            lanes.store(curve, curves, k)
        total = lanes.full(0.0)
        for k in range(n_classes):
            # A smaller posterior than this would make the products below subnormal, and slow.
            share = lanes.load(logs, k) - peak
            share = lanes.if_less(share, -300.0, 0.0, lanes.exp(share))
            lanes.store(share, logs, k)
            total += share
        weights = lanes.load(strips, s, p + 3)
        lanes.add_products(weights, peak + lanes.log(total), loglik, 0)
        weights /= total
        for k in range(n_classes):
            z = lanes.load(logs, k) * weights
            lanes.add_products(z, 1.0, sums, k, p, 0)
            lanes.store(z * lanes.load(curves, k), curves, k)
            z *= lanes.load(slopes, k)
            lanes.add_products(z, lanes.load(slopes, k), sums, k, p, lanes.PARTS)
            for i in range(p):
                lanes.add_products(z, lanes.load(strips, s, i), sums, k, i, p * lanes.PARTS)
            for i in range(p):
                z = lanes.load(curves, k) * lanes.load(strips, s, i)
                for j in range(i + 1):
                    lanes.add_products(z, lanes.load(strips, s, j), sums, k, i, j * lanes.PARTS)
    totals = np.zeros((n_classes, p + 1, p + 2))
    for k, i, j in np.ndindex(sums.shape):
        totals[k, i, j // lanes.PARTS] += sums[k, i, j]
    for k, i, j in np.ndindex(n_classes, p, p):
        totals[k, i, j] = totals[k, max(i, j), min(i, j)]
    return loglik.sum(), totals

"""The E-step of each model: ``step(data, shape, parameters, counts, rows) -> log-likelihood``.

``parameters`` is a flat vector, laid out as the models describe. ``counts`` receives the expected
count behind each probability, and the slope in each coefficient. ``rows``, unless it is
empty, receives each row's log-likelihood and then its posteriors. Densities stay in logarithms
until the largest is taken out, so any number of items is safe.
"""

import math
from typing import Any

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg_lca.patterns import Packed

BLOCK = 8 * lanes.WIDTH
TINY = 1e-300
LEAST_TRANSITION = 1e-100  # So that a forward step never loses all its probability.


@kernel()
def class_step(
    data: Packed, shape: Ints, parameters: Floats, counts: Floats, rows: Floats
) -> float:
    """Latent classes, whose priors are shares or a logit of the design."""
    n_classes, n_terms = shape[0], len(data.design)
    tables = _log_tables(data, parameters, n_classes)
    tallies = np.zeros(tables.shape)
    first = n_classes * (data.layout[-1, 1] + data.layout[-1, 2])
    joint, priors = np.empty((n_classes, BLOCK)), np.empty((n_classes, BLOCK))
    logliks, log_totals = np.empty(BLOCK), np.empty(BLOCK)
    sums = np.zeros((n_classes, max(1, n_terms), lanes.PARTS))
    loglik = 0.0

    for start in range(0, len(data.weights), BLOCK):
        size = min(BLOCK, len(data.weights) - start)
        for k in range(n_classes):
            log_share = 0.0 if n_terms else math.log(max(parameters[first + k], TINY))
            for i in range(0, size, lanes.WIDTH):
                odds = lanes.full(log_share)
                for s in range(n_terms):
                    term = lanes.load(data.design, s, start + i)
                    odds = lanes.fma(term, parameters[first + k * n_terms + s], odds)
                lanes.store(odds, joint, k, i)
                if n_terms:
                    lanes.store(odds, priors, k, i)
        _add_log_densities(data.cells[0], start, size, tables, joint)
        _softmax(joint, size, logliks)
        if n_terms:
            _softmax(priors, size, log_totals)

        block_loglik = lanes.full(0.0)
        for i in range(0, size, lanes.WIDTH):
            weight, own = lanes.load(data.weights, start + i), lanes.load(logliks, i)
            if n_terms:
                own = own - lanes.load(log_totals, i)
            block_loglik = lanes.fma(weight, own, block_loglik)
            if len(rows):
                lanes.store(own, rows, 0, start + i)
            for k in range(n_classes):
                posterior = lanes.load(joint, k, i)
                if len(rows):
                    lanes.store(posterior, rows, 1 + k, start + i)
                lanes.store(weight * posterior, joint, k, i)
                if not n_terms:
                    lanes.add_products(weight, posterior, sums, k, 0)
                for s in range(n_terms):
                    residual = weight * (posterior - lanes.load(priors, k, i))
                    lanes.add_products(residual, lanes.load(data.design, s, start + i), sums, k, s)
        loglik += lanes.total(block_loglik)
        _tally(data.cells[0], start, size, joint, tallies)

    _item_counts(data, tallies, counts)
    for k in range(n_classes):
        for s in range(max(1, n_terms)):
            counts[first + k * max(1, n_terms) + s] = _sum_of_parts(sums[k, s])
    return loglik


@kernel()
def chain_step(
    data: Packed, shape: Ints, parameters: Floats, counts: Floats, rows: Floats
) -> float:
    """Latent transitions, by filtering forwards and smoothing backwards.

    ``shape`` counts the classes, the sets of item probabilities and the transition matrices.
    ``rows`` receives waves x classes of posteriors, then as many given the waves so far.
    """
    n_classes, n_sets, n_matrices = shape[0], shape[1], shape[2]
    n_waves = len(data.cells)
    tables = _log_tables(data, parameters, n_sets * n_classes)
    tallies = np.zeros(tables.shape)
    first = n_sets * n_classes * (data.layout[-1, 1] + data.layout[-1, 2])
    # Row 0 holds the initial shares, and row 1 + m·K + j the transitions of matrix m from class j.
    moves = np.empty((1 + n_matrices * n_classes, n_classes))
    for j in range(len(moves)):
        for k in range(n_classes):
            moves[j, k] = max(parameters[first + j * n_classes + k], LEAST_TRANSITION)
    sums = np.zeros((len(moves), n_classes, lanes.PARTS))
    filtered = np.empty((n_waves, n_classes, BLOCK))
    predicted = np.empty((n_waves, n_classes, BLOCK))
    smoothed, ratios = np.empty((n_classes, BLOCK)), np.empty((n_classes, lanes.WIDTH))
    logliks, peaks = np.empty(BLOCK), np.empty(BLOCK)
    loglik = 0.0

    for start in range(0, len(data.weights), BLOCK):
        size = min(BLOCK, len(data.weights) - start)
        for i in range(0, size, lanes.WIDTH):
            lanes.store(0.0, logliks, i)
        for t in range(n_waves):
            own, into = min(t, n_sets - 1) * n_classes, 1 + min(t - 1, n_matrices - 1) * n_classes
            now = filtered[t]
            for k in range(n_classes):
                for i in range(0, size, lanes.WIDTH):
                    lanes.store(0.0, now, k, i)
            _add_log_densities(data.cells[t], start, size, tables[own : own + n_classes], now)
            _exponentiate(now, size, peaks)
            for i in range(0, size, lanes.WIDTH):
                total = lanes.full(0.0)
                for k in range(n_classes):
                    prior = lanes.full(0.0 if t else moves[0, k])
                    for j in range(n_classes if t else 0):
                        before = lanes.load(filtered, t - 1, j, i)
                        prior = lanes.fma(before, moves[into + j, k], prior)
                    lanes.store(prior, predicted, t, k, i)
                    lanes.store(prior * lanes.load(now, k, i), now, k, i)
                    total = total + lanes.load(now, k, i)
                _divide(now, i, total)
                gain = lanes.load(peaks, i) + lanes.log(total)
                lanes.store(lanes.load(logliks, i) + gain, logliks, i)

        for t in range(n_waves - 1, -1, -1):
            own, out_of = min(t, n_sets - 1) * n_classes, 1 + min(t, n_matrices - 1) * n_classes
            n_next = n_classes if t < n_waves - 1 else 0
            for i in range(0, size, lanes.WIDTH):
                weight = lanes.load(data.weights, start + i)
                for k in range(n_next):
                    ratio = lanes.load(smoothed, k, i) / lanes.load(predicted, t + 1, k, i)
                    lanes.store(ratio, ratios, k)
                for j in range(n_classes):
                    so_far = lanes.load(filtered, t, j, i)
                    later = lanes.full(0.0 if n_next else 1.0)
                    for k in range(n_next):
                        later = lanes.fma(lanes.load(ratios, k), moves[out_of + j, k], later)
                        lanes.add_products(
                            weight * so_far, lanes.load(ratios, k), sums, out_of + j, k
                        )
                    posterior = so_far * later
                    lanes.store(posterior, smoothed, j, i)
                    lanes.store(weight * posterior, filtered, t, j, i)
                    if t == 0:
                        lanes.add_products(weight, posterior, sums, 0, j)
                    if len(rows):
                        lanes.store(posterior, rows, 1 + t * n_classes + j, start + i)
                        lanes.store(so_far, rows, 1 + (n_waves + t) * n_classes + j, start + i)
            _tally(data.cells[t], start, size, filtered[t], tallies[own : own + n_classes])

        for i in range(0, size, lanes.WIDTH):
            loglik += lanes.total(lanes.load(data.weights, start + i) * lanes.load(logliks, i))
            if len(rows):
                lanes.store(lanes.load(logliks, i), rows, 0, start + i)

    _item_counts(data, tallies, counts)
    for j in range(len(moves)):
        for k in range(n_classes):
            factor = moves[j, k] if j else 1.0
            counts[first + j * n_classes + k] = factor * _sum_of_parts(sums[j, k])
    return loglik


@kernel()
def _log_tables(data: Packed, parameters: Floats, n_profiles: int) -> Floats:
    """Profiles x groups x cells: the log-probability of each combination. A gap adds nothing."""
    layout = data.layout
    width = layout[-1, 1] + layout[-1, 2]
    tables = np.empty((n_profiles, data.cells.shape[1], data.n_cells))
    for k in range(n_profiles):
        filled = 1
        for j in range(len(layout)):
            group, first, n_categories = layout[j, 0], k * width + layout[j, 1], layout[j, 2]
            if j == 0 or group != layout[j - 1, 0]:
                tables[k, group, 0], filled = 0.0, 1
            for level in range(layout[j, 3] - 1, -1, -1):
                term = 0.0
                if level < n_categories:
                    term = math.log(max(parameters[first + level], TINY))
                for cell in range(filled):
                    tables[k, group, np.uint64(level * filled + cell)] = (
                        tables[k, group, cell] + term
                    )
            filled *= layout[j, 3]
    return tables


@kernel()
def _item_counts(data: Packed, tallies: Floats, counts: Floats) -> None:
    """The margins of the tallies, found by folding away one item at a time."""
    layout = data.layout
    width = layout[-1, 1] + layout[-1, 2]
    for k in range(len(tallies)):
        for j in range(len(layout) - 1, -1, -1):
            group, stride = layout[j, 0], layout[j, 4]
            for level in range(layout[j, 3]):
                total = 0.0
                for cell in range(stride):
                    tally = tallies[k, group, np.uint64(level * stride + cell)]
                    total += tally
                    if level:
                        tallies[k, group, cell] += tally
                if level < layout[j, 2]:
                    counts[k * width + layout[j, 1] + level] = total


@kernel()
def _add_log_densities(cells: Any, start: int, size: int, tables: Floats, joint: Floats) -> None:
    n_groups = len(cells)
    for k in range(len(tables)):
        for g in range(0, n_groups - 2, 3):
            for i in range(size):
                row = np.uint64(start + i)
                joint[k, i] += (
                    tables[k, g, cells[g, row]]
                    + tables[k, g + 1, cells[g + 1, row]]
                    + tables[k, g + 2, cells[g + 2, row]]
                )
        for g in range(n_groups - n_groups % 3, n_groups):
            for i in range(size):
                joint[k, i] += tables[k, g, cells[g, np.uint64(start + i)]]


@kernel()
def _tally(cells: Any, start: int, size: int, amounts: Floats, tallies: Floats) -> None:
    n_classes = len(tallies)
    for g in range(len(cells)):
        for k in range(0, n_classes - 1, 2):
            for i in range(size):
                cell = cells[g, np.uint64(start + i)]
                tallies[k, g, cell] += amounts[k, i]
                tallies[k + 1, g, cell] += amounts[k + 1, i]
        for k in range(n_classes - n_classes % 2, n_classes):
            for i in range(size):
                tallies[k, g, cells[g, np.uint64(start + i)]] += amounts[k, i]


@kernel()
def _exponentiate(logs: Floats, size: int, peaks: Floats) -> None:
    """Replace each column by exp(column − its largest entry), and keep that entry in ``peaks``."""
    for i in range(0, size, lanes.WIDTH):
        peak = lanes.load(logs, 0, i)
        for k in range(1, len(logs)):
            peak = lanes.maximum(peak, lanes.load(logs, k, i))
        lanes.store(peak, peaks, i)
        for k in range(len(logs)):
            lanes.store(lanes.exp(lanes.load(logs, k, i) - lanes.load(peaks, i)), logs, k, i)


@kernel()
def _softmax(logs: Floats, size: int, log_totals: Floats) -> None:
    """Replace each column by probabilities, and keep log Σ exp in ``log_totals``."""
    _exponentiate(logs, size, log_totals)
    for i in range(0, size, lanes.WIDTH):
        total = lanes.load(logs, 0, i)
        for k in range(1, len(logs)):
            total = total + lanes.load(logs, k, i)
        _divide(logs, i, total)
        lanes.store(lanes.load(log_totals, i) + lanes.log(total), log_totals, i)


@kernel(inline="always")
def _divide(values: Floats, i: int, total: lanes.Lanes) -> None:
    inverse = 1.0 / total
    for k in range(len(values)):
        lanes.store(lanes.load(values, k, i) * inverse, values, k, i)


@kernel()
def _sum_of_parts(parts: Floats) -> float:
    total = 0.0
    for part in parts:
        total += part
    return total

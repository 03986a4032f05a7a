"""Grows a tree again from bootstrap samples of several sizes, and counts its branches in them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Ints
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import map_threads, one_blas_thread, stop_if_cancelled, thread_count
from mixreg.compute.progress import progress_bar
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.distances.condensed import condensed, matrix_bytes
from mixreg.distances.table import TableDistances
from mixreg.limits import require_memory
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import one_or_several, positive_number, repeats
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.support.result import FEWEST_SCALES, Support
from mixreg_hclust.support.sums import FORMULAS, Sums

_SCALES = 0.5 + 0.1 * np.arange(10)  # Rounded as R's seq(0.5, 1.4, by = 0.1).
_NUMBERS_AT_ONCE = 2**21
_MOST_AT_ONCE = 500
_COPIES = 16  # Of a batch's distances, in the longest formula.


def multiscale_bootstrap(
    fit: Hierarchy, n_resamples: int, scales: Sequence[float] | None, random_state: Seed
) -> Support:
    """See `Hierarchy.bootstrap`."""
    if fit.metric_ == PRECOMPUTED:
        raise InputError("The bootstrap resamples the table, and this tree has only distances.")
    n_resamples, stream = repeats("n_resamples", n_resamples), random_stream(random_state)
    table, source = fit.model_table(), fit.training_distances()
    n, m = table.shape[:: -1 if fit.of_variables_ else 1]
    sizes = _sample_sizes(m, scales, "rows" if fit.of_variables_ else "columns")
    largest = max(n * n // 2, m, *sizes)
    batch, n_threads = (
        np.clip(_NUMBERS_AT_ONCE // largest, 1, _MOST_AT_ONCE),
        thread_count(fit.n_jobs),
    )
    needed = n_threads * batch * _COPIES * (matrix_bytes(n) + 2 * max(sizes))
    require_memory(needed, f"Resampling a tree of {n:,} objects", "Cluster fewer.")

    plan = [
        (scale, min(batch, n_resamples - done))
        for scale in range(len(sizes))
        for done in range(0, n_resamples, batch)
    ]
    count = partial(_count_batch, fit, table, source)
    found = np.zeros((len(sizes), n - 1), np.int64)
    with progress_bar("Bootstrap", len(plan)) as report, one_blas_thread():
        for first in range(0, len(plan), n_threads):  # The draws must be made in R's order.
            part = plan[first : first + n_threads]
            draws = [stream.samples(many, m, sizes[s], replace=True) - 1 for s, many in part]
            for (scale, _), counts in zip(part, map_threads(count, draws, fit.n_jobs), strict=True):
                found[scale] += counts
            report(first + len(part))
    # The root is in every tree, so it counts the samples that gave one.
    return Support.of(fit, found[:, :-1], np.array(sizes) / m, found[:, -1], n_resamples)


def _sample_sizes(m: int, scales: Sequence[float] | None, noun: str) -> list[int]:
    given = _SCALES if scales is None else one_or_several("scales", scales)
    sizes = [*dict.fromkeys(int(m * positive_number("scales", scale)) for scale in given)]
    if len(sizes) < FEWEST_SCALES or min(sizes) < 1:
        raise InputError(
            f"The bootstrap resamples the {m} {noun}, and needs samples of at least "
            f"{FEWEST_SCALES} sizes above 0, not {sizes}. Give more {noun}, or other scales."
        )
    return sizes


def _count_batch(fit: Hierarchy, table: pd.DataFrame, source: TableDistances, draws: Ints) -> Ints:
    """How many of the samples have each branch. A row of ``draws`` lists a sample's features."""
    n, m = source.values.shape
    if formula := FORMULAS.get(fit.metric_):
        cells = (draws + m * np.arange(len(draws))[:, None]).ravel()
        counts = np.bincount(cells, minlength=m * len(draws)).reshape(-1, m).astype(np.float64)
        with np.errstate(all="ignore"):
            distances = formula(Sums(source.values, counts))
    else:
        distances = np.full((len(draws), matrix_bytes(n) // 8), np.nan)
    usable = np.asarray(~np.isnan(distances).any(axis=1))
    for sample in np.flatnonzero(~usable):
        stop_if_cancelled()
        drawn = table.take(draws[sample], axis=0 if fit.of_variables_ else 1)
        with suppress(InputError):  # Such as an object that does not vary in this sample.
            distances[sample] = condensed(fit.training_distances(drawn), 1)[:-WIDTH]
            usable[sample] = True
    found = np.zeros(n - 1, np.int64)
    if usable.any():
        pairs = fit.grow_each(distances if usable.all() else distances[usable])
        _count_branches(pairs, fit.order_.argsort(), fit.gap_merges_, found)
    return found


@kernel()
def _count_branches(pairs: Ints, places: Ints, gap_merges: Ints, found: Ints) -> None:
    """A cluster is a branch if its members are neighbours in the tree's order, and the gaps at its
    two ends close later than any between them."""
    n = len(places)
    for tree in pairs:
        owners, lows, highs, sizes = np.arange(n), places.copy(), places.copy(), np.ones(n)
        for step in range(n - 1):
            a, b = owners[tree[step, 0]], owners[tree[step, 1]]
            for j in range(n):
                owners[j] = a if owners[j] == b else owners[j]
            low, high = min(lows[a], lows[b]), max(highs[a], highs[b])
            lows[a], highs[a], sizes[a] = low, high, sizes[a] + sizes[b]
            if high - low + 1 == sizes[a]:
                top = gap_merges[low:high].max()
                starts = low == 0 or gap_merges[low - 1] > top
                found[top] += starts and (high == n - 1 or gap_merges[high] > top)

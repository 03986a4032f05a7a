"""Runs an algorithm from every start, and keeps the best."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute.dask_tasks import map_tasks
from mixreg.compute.parallel import map_threads
from mixreg.data.chunks import Chunks, Passes
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg_kmeans.classic.runner import best_of
from mixreg_kmeans.default.lloyd_hartigan import lloyd_hartigan
from mixreg_kmeans.default.passes import (
    FRONTIER_SHARE,
    LloydPass,
    WeightedRows,
    combine,
    nearest_centres,
)
from mixreg_kmeans.plan import Plan
from mixreg_kmeans.runs import Partition, Run
from mixreg_kmeans.starts.chunked import ChunkedTable, unweighted
from mixreg_kmeans.starts.drawing import kmeans_plus_plus, random_rows
from mixreg_kmeans.starts.table import Table

Extra = TypeVar("Extra")

_LEAST_STEPS_FOR_THREADS = 100_000
_STEPS_PER_BATCH = 150_000
"""Small starts share a kernel call, since Python would cost more than they do."""
_FRONTIER_OF_CHUNKS = 20_000
_SAMPLED_PER_CLUSTER = 2000
_SAMPLES_IN_LONG_TABLE = 10
_MOST_SHARE_OF_A_ROW = 0.01  # In the sum of squares of a sample that held it.
_HOPELESS = 1.15  # Times the least sum of squares: well beyond the error of such a sample.


def best_partition(table: Table, plan: Plan) -> Partition:
    """Cluster the rows. Those of weight 0 have no say, and join their nearest centre."""
    table.require_distinct(plan.k)
    if not plan.is_classic:
        return _by_default(table, plan)
    values, weights = table.values, table.weights
    if weights is None:
        return _by_classic(table, plan)
    best = _by_classic(Table(_repeated(values, weights)), plan)
    labels, used = nearest_centres(values, best.run.centres, plan.n_jobs), weights > 0
    labels[used] = best.labels[(weights.cumsum() - weights)[used].astype(np.int64)]
    return Partition(best.run, labels)


def partition_of_chunks(chunks: Chunks, sample: Floats, plan: Plan) -> Partition:
    """The default algorithm on a Dask table. A short one's ``sample`` is all of it."""
    table = Table(sample)
    table.require_distinct(plan.k)
    passes = Passes(chunks, unweighted)
    share = min(FRONTIER_SHARE, _FRONTIER_OF_CHUNKS / len(chunks))

    def lloyd_pass(centres: Floats, sizes: Floats) -> LloydPass:
        return combine(passes.run(partial(_pass_over_chunk, centres, sizes, share)))

    def run_from(start: Floats) -> tuple[Run, Floats]:
        return lloyd_hartigan(
            lloyd_pass, start, float(len(chunks)), plan.max_iter, plan.algorithm is None
        )

    whole = table if len(sample) == len(chunks) else ChunkedTable(chunks, sample.shape[1])
    each_start = _settled_starts(whole, lloyd_pass, plan)
    # The starts run side by side, so that they share each pass.
    together = replace(plan, n_jobs=min(len(each_start), 64))
    run, last_centres = _best(run_from, each_start, together, here=True)
    return Partition(run, np.concatenate(chunks.map(partial(_label_chunk, last_centres))))


def _pass_over_chunk(centres: Floats, sizes: Floats, share: float, rows: WeightedRows) -> LloydPass:
    return rows.lloyd_pass(centres.copy(), sizes.copy(), frontier_share=share)


def _label_chunk(centres: Floats, values: Floats) -> Ints:
    return nearest_centres(values, centres.copy())


def _repeated(values: Floats, weights: Floats) -> Floats:
    """Each row as often as its weight says, since R's algorithms know no weights."""
    remedy = "Leave algorithm and r_compat unset: the default algorithm takes any weights."
    if len(fractions := np.flatnonzero(weights % 1)):
        raise InputError(
            f"R's algorithms need whole weights, and sample_weight is {weights[fractions[0]]} "
            f"in row {fractions[0] + 1}. {remedy}"
        )
    require_memory(16 * weights.sum() * (values.shape[1] + 4), "Repeating the rows", remedy)
    return np.repeat(values, weights.astype(np.int64), axis=0)


def _steps(values: Floats, plan: Plan) -> int:
    """About the arithmetic of one pass."""
    return int((values.shape[1] + 4) * len(values) * plan.k)


def _by_default(table: Table, plan: Plan) -> Partition:
    if _steps(table.values, plan) < _LEAST_STEPS_FOR_THREADS:
        plan = replace(plan, n_jobs=1)
    sums_only = partial(table.rows.lloyd_pass, n_jobs=plan.n_jobs, frontier_share=0)
    each_start = _settled_starts(table, sums_only, plan)
    run, last_centres = _best(_runner(table.rows, table.totals, plan), each_start, plan)
    return Partition(run, nearest_centres(table.values, last_centres, plan.n_jobs))


def _runner(
    rows: WeightedRows, weights: Floats, plan: Plan
) -> Callable[[Floats], tuple[Run, Floats]]:
    total_weight = float(weights.sum())

    def run_from(start: Floats) -> tuple[Run, Floats]:
        return lloyd_hartigan(
            rows if rows.is_one_block(start) else partial(rows.lloyd_pass, n_jobs=plan.n_jobs),
            start,
            total_weight,
            plan.max_iter,
            single_moves=plan.algorithm is None,
        )

    return run_from


def _settled_starts(
    table: Table | ChunkedTable, lloyd_pass: Callable[[Floats, Floats], LloydPass], plan: Plan
) -> Floats:
    """The starts; for a long table, where they end on a sample, each good place once.

    The starts are rows and join the sample, which could otherwise miss a small distant group.
    """
    each_start, n, size = _starts(table, plan), len(table.distinct), _SAMPLED_PER_CLUSTER * plan.k
    if n < _SAMPLES_IN_LONG_TABLE * size or plan.algorithm or not isinstance(plan.init, str):
        return each_start
    drawn = table.at_shares((np.arange(size) + np.random.default_rng(0).random(size)) / size)
    own = each_start.reshape(-1, drawn.shape[1])
    weights = np.repeat([1, size / n], [size, len(own)])
    run_from = _runner(WeightedRows.of(np.vstack([drawn, own]), weights, keep=True), weights, plan)
    runs = map_threads(lambda start: run_from(start)[0], list(each_start), plan.n_jobs, "k-means")
    best = min(runs, key=lambda run: run.inertia)
    tally, farthest, _, _ = lloyd_pass(best.centres, np.full(plan.k, float(n)))
    if farthest[-1] > _MOST_SHARE_OF_A_ROW * size * tally[:, -1].sum() / tally[:, -2].sum():
        return each_start  # Heavy tails: a few rows decide, and the sample may lack them.
    hopeful = [run for run in runs if run.inertia <= _HOPELESS * best.inertia]
    return np.array(list({f"{run.inertia:.10e}": run.centres for run in hopeful}.values()))


def _by_classic(table: Table, plan: Plan) -> Partition:
    values = table.values
    name = "MacQueen" if plan.k == 1 or plan.algorithm is None else plan.algorithm
    if plan.r_compat and name == "Hartigan-Wong" and plan.k == len(values):
        raise InputError(
            f"R's Hartigan-Wong needs fewer clusters than rows, and both number {plan.k}. "
            "Ask for fewer clusters."
        )

    def run_from(batch: Floats) -> Partition:
        return best_of(name, values, batch, plan.max_iter, plan.r_compat)

    each_start = _starts(table, plan)
    size = max(1, _STEPS_PER_BATCH // _steps(values, plan))
    batches = [each_start[first : first + size] for first in range(0, len(each_start), size)]
    return Partition(*_best(run_from, batches, plan))


def _starts(table: Table | ChunkedTable, plan: Plan) -> Floats:
    if not isinstance(plan.init, str):
        return plan.init[None]
    n_bytes = plan.n_init * (8 * plan.k * table.values.shape[1] + 2000)
    require_memory(n_bytes, f"Holding {plan.n_init:,} starts", "Lower n_init.")
    if plan.init == "random":
        values = table.values if plan.is_classic else table.distinct
        return random_rows(values, table.distinct, plan.k, plan.n_init, plan.stream)
    return kmeans_plus_plus(table, plan.k, plan.n_init, plan.stream, plan.n_jobs)


def _best(
    run_from: Callable[[Floats], tuple[Run, Extra]],
    each_start: Floats | list[Floats],
    plan: Plan,
    here: bool = False,
) -> tuple[Run, Extra]:
    """The least sum of squares, the earliest on ties. Only the leader is held in memory."""
    if len(each_start) == 1:
        return run_from(each_start[0])
    leader: list[tuple[float, int, tuple[Run, Extra]]] = []
    lock = threading.Lock()

    def compete(entry: tuple[int, tuple[Run, Extra]]) -> None:
        number, result = entry
        with lock:
            leader[:] = [min([*leader, (result[0].inertia, number, result)])]

    def numbered(number: int) -> tuple[int, tuple[Run, Extra]]:
        return number, run_from(each_start[number])

    map_tasks(numbered, range(len(each_start)), plan.n_jobs, "k-means", keep=compete, here=here)
    return leader[0][2]

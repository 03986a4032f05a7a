"""Runs an algorithm from every start, and keeps the best."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.chunked.table import Chunks, Passes
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.rrandom import RRandom
from mixreg.spreading import map_tasks
from mixreg_kmeans import classic, starts
from mixreg_kmeans.descent import descend
from mixreg_kmeans.distinct import distinct_rows
from mixreg_kmeans.rows import Rows, Survey, combine, nearest_centres
from mixreg_kmeans.runs import Partition, Run

Extra = TypeVar("Extra")

_LEAST_STEPS_FOR_THREADS = 100_000
_FRONTIER_OF_CHUNKS = 20_000


@dataclass(frozen=True)
class Plan:
    """The estimator's settings, checked and with their defaults filled in."""

    k: int
    algorithm: str | None
    init: str | Floats
    n_init: int
    max_iter: int
    r_compat: bool
    stream: RRandom
    n_jobs: int | None

    @property
    def is_classic(self) -> bool:
        """Whether the algorithm follows R's, row for row."""
        return self.r_compat or self.algorithm in ("Hartigan-Wong", "MacQueen")


def best_partition(values: Floats, weights: Floats, plan: Plan) -> Partition:
    """Cluster the rows. Those of weight 0 have no say, and join their nearest centre."""
    if (values.shape[1] + 4) * len(values) * plan.k < _LEAST_STEPS_FOR_THREADS:
        plan = replace(plan, n_jobs=1)
    if not plan.is_classic:
        return _by_descent(values, weights, plan)
    if (weights == 1).all():
        return _by_classic(values, weights, plan)
    copies = _repeated(values, weights)
    best = _by_classic(copies, np.ones(len(copies)), plan)
    labels, used = nearest_centres(values, best.run.centres, plan.n_jobs), weights > 0
    labels[used] = best.labels[(weights.cumsum() - weights)[used].astype(np.int64)]
    return Partition(best.run, labels)


def partition_of_chunks(chunks: Chunks, sample: Floats, plan: Plan) -> Partition:
    """The default algorithm on a Dask table, from starts that are drawn among its ``sample``."""
    distinct, totals = distinct_rows(sample, np.ones(len(sample)), plan.k)
    each_start = _starts(distinct, distinct, lambda: Rows.of(distinct, totals), plan)
    passes, share = Passes(chunks, _unweighted), min(0.2, _FRONTIER_OF_CHUNKS / len(chunks))

    def survey(centres: Floats, sizes: Floats) -> Survey:
        return combine(passes.run(partial(_survey_chunk, centres, sizes, share)))

    def run_from(start: Floats) -> tuple[Run, Floats]:
        return descend(survey, start, float(len(chunks)), plan.max_iter, plan.algorithm is None)

    # The starts run side by side, so that they share each pass.
    together = replace(plan, n_jobs=min(len(each_start), 64))
    run, last_centres = _best(run_from, each_start, together, here=True)
    return Partition(run, np.concatenate(chunks.map(partial(_label_chunk, last_centres))))


def _unweighted(values: Floats) -> Rows:
    return Rows.of(values, np.ones(len(values)))


def _survey_chunk(centres: Floats, sizes: Floats, share: float, rows: Rows) -> Survey:
    return rows.survey(centres.copy(), sizes.copy(), frontier_share=share)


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


def _by_descent(values: Floats, weights: Floats, plan: Plan) -> Partition:
    distinct, totals = distinct_rows(values, weights, plan.k)
    rows, total_weight = Rows.of(distinct, totals), float(totals.sum())

    def run_from(start: Floats) -> tuple[Run, Floats]:
        return descend(
            lambda centres, sizes: rows.survey(centres, sizes, plan.n_jobs),
            start,
            total_weight,
            plan.max_iter,
            single_moves=plan.algorithm is None,
        )

    run, last_centres = _best(run_from, _starts(distinct, distinct, lambda: rows, plan), plan)
    return Partition(run, nearest_centres(values, last_centres, plan.n_jobs))


def _by_classic(values: Floats, ones: Floats, plan: Plan) -> Partition:
    distinct, totals = distinct_rows(values, ones, plan.k)
    name = "MacQueen" if plan.k == 1 or plan.algorithm is None else plan.algorithm
    if plan.r_compat and name == "Hartigan-Wong" and plan.k == len(values):
        raise InputError(
            f"R's Hartigan-Wong needs fewer clusters than rows, and both number {plan.k}. "
            "Ask for fewer clusters."
        )

    def run_from(start: Floats) -> Partition:
        return classic.ALGORITHMS[name](values, start, plan.max_iter, plan.r_compat)

    each_start = _starts(values, distinct, lambda: Rows.of(distinct, totals), plan)
    return Partition(*_best(run_from, each_start, plan))


def _starts(values: Floats, distinct: Floats, rows: Callable[[], Rows], plan: Plan) -> list[Floats]:
    if not isinstance(plan.init, str):
        return [plan.init]
    n_bytes = plan.n_init * (8 * plan.k * values.shape[1] + 2000)
    require_memory(n_bytes, f"Holding {plan.n_init:,} starts", "Lower n_init.")
    if plan.init == "random":
        return starts.random_rows(values, distinct, plan.k, plan.n_init, plan.stream)
    return starts.spread_rows(rows(), plan.k, plan.n_init, plan.stream, plan.n_jobs)


def _best(
    run_from: Callable[[Floats], tuple[Run, Extra]],
    each_start: list[Floats],
    plan: Plan,
    here: bool = False,
) -> tuple[Run, Extra]:
    """The least sum of squares, the earliest on ties. Only the leader is held in memory."""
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

"""A Dask array or DataFrame, as a list of chunks that functions are sent to."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.data.inputs import as_frame, numeric_values
from mixreg.data.sampling import sample_rows
from mixreg.errors import InputError

Prepared = TypeVar("Prepared")
Result = TypeVar("Result")

SAMPLE_ROWS = 100_000


def sample_positions(n_rows: int) -> Ints:
    """The rows that stand for a long table, in order: the same in memory and in chunks."""
    return sample_rows(n_rows, SAMPLE_ROWS)


class Tally(NamedTuple):
    """Each column's statistics over the observed values."""

    counts: Floats
    means: Floats
    squares: Floats
    least: Floats
    most: Floats


class Chunks:
    """The rows of a table, checked and counted on construction. Chunks are added up in order,
    so the result does not depend on the workers, or on one being lost."""

    def __init__(self, table: Any, allow_gaps: bool) -> None:
        if table.ndim != 2:
            raise InputError("A Dask table must have rows and columns. Reshape it to n x 1.")
        is_frame = hasattr(table, "columns")
        parts = list(np.ravel((table if is_frame else table.rechunk({1: -1})).to_delayed()))
        self.to_model_units: Callable[[Floats], Floats] = np.asarray
        check = partial(_check, allow_gaps=allow_gaps)
        found = _compute([partial(check, number=i) for i in range(len(parts))], parts)
        self._parts = [part for part, each in zip(parts, found, strict=True) if each]
        if not self._parts:
            raise InputError("The table is empty.")
        lengths, incomplete, empty, tallies = zip(*filter(None, found), strict=True)
        self._edges = np.cumsum([0, *lengths])
        self.n_incomplete, self.n_empty = sum(incomplete), sum(empty)
        counts, means, squares, least, most = map(np.array, zip(*tallies, strict=True))
        mean = (counts * means).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        squares = (squares + counts * (means - mean) ** 2).sum(axis=0)
        self.tally = Tally(counts.sum(axis=0), mean, squares, least.min(axis=0), most.max(axis=0))

    def __len__(self) -> int:
        return int(self._edges[-1])

    def map(self, function: Callable[[Floats], Result]) -> list[Result]:
        """``function`` of each chunk's values, in the fitted units."""
        task = partial(_on_values, function, self.to_model_units)
        return _compute([task] * len(self._parts), self._parts)

    def take(self, positions: Ints) -> Floats:
        """Some rows, in the data's own units and the order given."""
        order = np.argsort(positions, kind="stable")
        groups = np.split(positions[order], np.searchsorted(positions[order], self._edges[1:-1]))
        wanted = [i for i, group in enumerate(groups) if len(group)]
        tasks = [partial(_take, groups[i] - self._edges[i]) for i in wanted]
        rows = np.concatenate(_compute(tasks, [self._parts[i] for i in wanted]))
        return rows[np.argsort(order)]


class Passes(Generic[Prepared]):
    """Passes over the chunks for several threads. Those that are waiting share the next pass,
    since reading a chunk and laying it out cost more than one use of it."""

    def __init__(self, chunks: Chunks, prepare: Callable[[Floats], Prepared]) -> None:
        self._chunks, self._prepare = chunks, prepare
        self._waiting: list[tuple[Callable[[Prepared], Any], Future[list[Any]]]] = []
        self._turn = threading.Condition()
        self._running = False

    def run(self, function: Callable[[Prepared], Result]) -> list[Result]:
        """``function`` of each prepared chunk."""
        mine: Future[list[Result]] = Future()
        with self._turn:
            self._waiting.append((function, mine))
            self._turn.wait_for(lambda: mine.done() or not self._running)
            if mine.done():
                return mine.result()
            batch, self._waiting, self._running = self._waiting, [], True
        try:
            found = self._chunks.map(partial(_each, self._prepare, [each for each, _ in batch]))
            for place, (_, future) in enumerate(batch):
                future.set_result([results[place] for results in found])
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
        with self._turn:
            self._running = False
            self._turn.notify_all()
        return mine.result()


def _compute(tasks: Sequence[Callable[[Any], Result]], parts: Sequence[Any]) -> list[Result]:
    import dask

    calls = [
        dask.delayed(task, name="mixreg")(part) for task, part in zip(tasks, parts, strict=True)
    ]
    return list(dask.compute(*calls))


def _check(part: Any, number: int, allow_gaps: bool) -> tuple[int, int, int, Tally] | None:
    if not len(part):
        return None
    try:
        values = numeric_values(as_frame(part), allow_gaps=allow_gaps)
    except InputError as error:
        raise InputError(f"In chunk {number + 1}: {error}") from None
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0).astype(np.float64)
    means = values.sum(axis=0, where=seen) / np.maximum(counts, 1)
    squares = np.square(values - means).sum(axis=0, where=seen)
    extremes = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    n_incomplete, n_empty = int((~seen.all(axis=1)).sum()), int((~seen.any(axis=1)).sum())
    return len(values), n_incomplete, n_empty, Tally(counts, means, squares, *extremes)


def _values(part: Any) -> Floats:
    return numeric_values(as_frame(part), allow_gaps=True)


def _take(positions: Ints, part: Any) -> Floats:
    return _values(part)[positions]


def _on_values(
    function: Callable[[Floats], Result], convert: Callable[[Floats], Floats], part: Any
) -> Result:
    return function(convert(_values(part)))


def _each(
    prepare: Callable[[Floats], Prepared],
    functions: list[Callable[[Prepared], Any]],
    values: Floats,
) -> list[Any]:
    prepared = prepare(values)
    return [function(prepared) for function in functions]

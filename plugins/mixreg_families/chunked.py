"""A mixture of a Dask table: each chunk runs the model in memory, and its sums are added here.

The workers keep the fitted columns. Weights, covariates and posteriors are on this machine.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.data.chunks import sample_positions
from mixreg.data.inputs import as_frame, is_chunked
from mixreg.data.missing_codes import codes_in_frame, refuse_codes
from mixreg.limits import require_memory
from mixreg.mixture.choosing import Settings
from mixreg.mixture.estimators import roles
from mixreg.mixture.product import Block, Table
from mixreg.mixture.starts import Maximum, maximise
from mixreg_families.base import is_count
from mixreg_families.climbing import by_stages
from mixreg_families.columns import coded
from mixreg_families.fused import Fused

_POSITION = "(position)"


class Frames:
    """The chunks of a table, whose columns may be of any kind. Rows are named by position.

    Attributes
    ----------
    extras : dict
        The weights, covariates and so on, as `roles.split_off` gives them.
    stand_in : DataFrame
        One column, with a row for each of the table's.
    rows : ChunkedRows
        All the rows, after `code`.
    """

    def __init__(self, table: Any, **given: Any) -> None:
        if table.ndim != 2:
            raise InputError("A Dask table must have rows and columns. Reshape it to n x 1.")
        table = table if hasattr(table, "columns") else table.rechunk({1: -1})
        given = {role: each.compute() if is_chunked(each) else each for role, each in given.items()}
        named = {name for each in given.values() for name in _names_in(each)}
        names = [name for name in getattr(table, "columns", ()) if name in named]
        parts = list(np.ravel(table.to_delayed()))
        found = _computed(lambda part: pd.DataFrame(part)[names], parts)
        self.parts = [part for part, own in zip(parts, found, strict=True) if len(own)]
        self.edges = np.cumsum([0, *filter(None, map(len, found))])
        if not self.parts:
            raise InputError("The table is empty.")
        index = pd.RangeIndex(self.edges[-1])
        left, extras = roles.split_off(pd.concat(found).assign(**{_POSITION: index}), **given)
        self.extras = {role: each.set_axis(index) for role, each in extras.items()}
        self.stand_in = left[[_POSITION]].set_axis(index)
        self._taken = [name for name in names if name not in left]

    @property
    def is_short(self) -> bool:
        """Whether the sample has every row."""
        return len(sample_positions(len(self.stand_in))) == len(self.stand_in)

    def sample(self, used: Bools) -> pd.DataFrame:
        """Random ``used`` rows, and those that show the columns' ranges and categories."""
        positions = np.flatnonzero(used)[sample_positions(int(used.sum()))]
        task = partial(_sampled, positions, self._taken)
        found = _computed(task, self.parts, self.edges.tolist()[:-1], self._split(used))
        drawn, telling = (pd.concat(each) for each in zip(*found, strict=True))
        telling = telling.iloc[_telling(telling, used[telling.index])]
        both: pd.DataFrame = pd.concat([drawn, telling[~telling.index.isin(positions)]])
        return both.sort_index()

    def code(self, blocks: list[Block], sample: pd.DataFrame) -> "ChunkedRows":
        """Have the workers keep the blocks' data."""
        self.parts = _persisted(partial(_coded, blocks), self.parts, range(len(self.parts)))
        self.coded_sample, self.sampled = coded(blocks, sample, False), sample.index.to_numpy()
        observed, n = np.vstack(_computed(_any_and_all, self.parts)), len(self.stand_in)
        self.rows = ChunkedRows(np.ones(n), np.empty((n, 0)), (np.arange(n),), observed, self)
        return self.rows

    def _split(self, values: Bools) -> list[Bools]:
        return np.split(values, self.edges[1:-1])


@dataclass(frozen=True)
class ChunkedRows(Table):
    """Its ``data`` are the rows' positions, in order; ``observed`` is whether any and all are."""

    frames: Frames

    def take(self, rows: Ints | slice, weights: Floats | None = None) -> Self:
        own = Table(self.weights, self.design, self.data, self.observed).take(rows, weights)
        return type(self)(own.weights, own.design, own.data, own.observed, self.frames)

    @cached_property
    def parts(self) -> list[tuple[slice, Any]]:
        """For each chunk that has some of the rows: which, and the `Table` that a worker keeps."""
        [positions], ends = self.data, self.data[0].searchsorted(self.frames.edges)
        each = zip(map(slice, ends, ends[1:]), self.frames.parts, self.frames.edges, strict=False)
        found = [
            (own, part, positions[own] - first, self.weights[own], self.design[own])
            for own, part, first in each
            if own.start < own.stop
        ]
        slices, *arguments = zip(*found, strict=True)
        return [*zip(slices, _persisted(_taken, *arguments), strict=True)]

    @cached_property
    def sample(self) -> tuple[Table, Ints]:
        """Those of the rows that are in memory, and their places among all."""
        _, own, theirs = np.intersect1d(self.data[0], self.frames.sampled, True, True)
        rows = self.frames.coded_sample
        return _taken(rows, theirs, self.weights[own], self.design[own]), own


@dataclass(frozen=True)
class Chunked(Fused):
    """Starts come from the sample."""

    rows: ChunkedRows

    @property
    def on_sample(self) -> Fused:
        return Fused(self.rows.sample[0], self.n_classes, self.blocks)

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        logliks, stats = zip(*self._each(Fused.e_step, point), strict=True)
        return sum(logliks), [reduce(operator.add, each) for each in zip(*stats, strict=True)]

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        size = 24 * len(self.rows) * self.n_classes
        require_memory(size, "Every row's posteriors", "Fit a sample, and predict the rest.")
        totals, logliks, posteriors = zip(*self._each(Fused.evaluate, point), strict=True)
        return sum(totals), np.concatenate(logliks), np.hstack(posteriors)

    def information(self, point: Floats, outputs: Floats) -> Floats:
        return np.asarray(sum(self._each(Fused.information, point, outputs)))

    def scores(self, point: Floats, rows: Any, outputs: Floats) -> Floats:
        return np.hstack(self.on(rows)._each(_scores, point, outputs))

    def score_products(self, point: Floats, outputs: Floats, weights: Floats) -> Floats:
        return np.asarray(sum(self._each(Fused.score_products, point, outputs, weights)))

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        return self.on_sample.random_starts(generator, count)

    def starts_near(self, z: Floats, logliks: Floats) -> list[Floats]:
        own = self.rows.sample[1]
        return self.on_sample.starts_near(z[:, own], logliks[own])

    def _each(self, method: Callable[..., Any], point: Floats, *by_row: Floats) -> list[Any]:
        """Each chunk gets its own part of the last axis of ``by_row``."""
        slices, parts = zip(*self.rows.parts, strict=True)
        task = partial(_on_chunk, method, self.n_classes, self.blocks, point)
        return _computed(task, parts, *([each[..., own] for own in slices] for each in by_row))


def from_the_sample(model: Chunked, settings: Settings) -> Maximum:
    """The sample's best run goes on with all the rows."""
    start = by_stages(model.on_sample, settings)
    best = maximise(model, start.point[None], settings.max_iter, settings.tol)
    # The other runs keep their distance from the best.
    logliks = start.logliks - start.loglik + best.loglik
    return replace(best, point=model.in_order(best.point), logliks=logliks)


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    """Say where bad input was found."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None


def _tasks(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    import dask

    task = dask.delayed(function, name="mixreg")
    return [task(*each) for each in zip(*arguments, strict=True)]


def _computed(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    import dask

    return list(dask.compute(*_tasks(function, *arguments)))


def _persisted(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    import dask

    return list(dask.persist(*_tasks(function, *arguments)))


def _names_in(given: Any) -> list[Any]:
    """The columns that weights or covariates may be, whether they are names or values."""
    if isinstance(given, pd.Series):
        return [given.name]
    if isinstance(given, list | tuple):
        return [name for name in given if isinstance(name, str)]
    return [*given] if isinstance(given, pd.DataFrame | dict) else [str(given)]


def _sampled(
    positions: Ints, taken: list[Any], part: Any, first: int, used: Bools
) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = as_frame(part).drop(columns=taken).set_axis(pd.RangeIndex(first, first + len(part)))
    own = positions[slice(*positions.searchsorted([first, first + len(part)]))]
    return frame.iloc[own - first], frame.iloc[_telling(frame, used)]


def _telling(frame: pd.DataFrame, used: Bools) -> Ints:
    """The rows with a column's least and largest, a fraction, or the first of a category: among
    those that are ``used``, and among the others, which are classified too."""
    places = []
    for rows in map(np.flatnonzero, (used, ~used)):
        for _, column in frame.iloc[rows].items():
            firsts = np.flatnonzero(~column.duplicated().to_numpy())
            if variables.holds_numbers(column) and len(firsts) > variables.MOST_CATEGORIES:
                y = column.to_numpy(np.float64, na_value=np.nan)
                fraction = (~is_count(y) & (y > 0)).argmax()
                firsts = np.array([np.nanargmin(y), np.nanargmax(y), fraction])
            places += rows[firsts[: variables.MOST_CATEGORIES + 2]].tolist()
    return np.unique(np.array(places, np.int64))


def _coded(blocks: list[Block], part: Any, number: int) -> Table:
    with errors_in(f"chunk {number + 1}"):
        frame = as_frame(part)[[name for block in blocks for name in block.codings]]
        refuse_codes(codes_in_frame(frame))
        return coded(blocks, frame, False)


def _any_and_all(rows: Table) -> Bools:
    return np.column_stack([rows.observed.any(axis=1), rows.observed.all(axis=1)])


def _taken(rows: Table, places: Ints, weights: Floats, design: Floats) -> Table:
    return rows.take(places if len(places) < len(rows) else slice(None), weights).with_design(
        design
    )


def _on_chunk(method: Any, k: int, blocks: Any, point: Floats, rows: Table, *more: Floats) -> Any:
    with np.errstate(all="ignore"):
        return method(Fused(rows, k, [*map(copy, blocks)]), point, *more)


def _scores(model: Fused, point: Floats, outputs: Floats) -> Floats:
    return model.scores(point, model.rows, outputs)

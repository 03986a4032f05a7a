"""A mixture of a Dask table: each chunk runs the model in memory, and its sums are added here."""

import operator
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.data.chunks import sample_positions
from mixreg.data.inputs import as_frame
from mixreg.mixture.choosing import Settings
from mixreg.mixture.product import Table
from mixreg.mixture.starts import Maximum, maximise
from mixreg_families.base import is_count
from mixreg_families.climbing import by_stages
from mixreg_families.fused import Fused


class Frames:
    """The chunks of a table, whose columns may be of any kind."""

    def __init__(self, table: Any) -> None:
        if table.ndim != 2:
            raise InputError("A Dask table must have rows and columns. Reshape it to n x 1.")
        table = table if hasattr(table, "columns") else table.rechunk({1: -1})
        parts = list(np.ravel(table.to_delayed()))
        lengths = _computed(len, parts)
        self.parts = [part for part, n in zip(parts, lengths, strict=True) if n]
        self.edges = np.cumsum([0, *filter(None, lengths)])
        if not self.parts:
            raise InputError("The table is empty.")

    def sample(self) -> pd.DataFrame:
        """Random rows, and those that show the columns' ranges and categories, by position."""
        positions = sample_positions(self.edges[-1])
        found = _computed(partial(_sampled, positions), self.parts, self.edges[:-1].tolist())
        drawn, telling = (pd.concat(each) for each in zip(*found, strict=True))
        telling = telling.iloc[_telling(telling)]
        both: pd.DataFrame = pd.concat([drawn, telling[~telling.index.isin(positions)]])
        return both.sort_index()

    def coded(self, code: Callable[[pd.DataFrame], Table]) -> tuple[list[Any], Bools, int]:
        """The rows that have a value, kept by the workers; which those are; and those with gaps."""
        import dask

        tasks = [dask.delayed(partial(_coded, code))(part, i) for i, part in enumerate(self.parts)]
        kept = dask.persist(*tasks)
        used, incomplete = zip(*_computed(operator.itemgetter(1, 2), kept), strict=True)
        parts = [part for part, own in zip(kept, used, strict=True) if own.any()]
        return parts, np.concatenate(used), sum(incomplete)


@dataclass(frozen=True)
class ChunkedRows(Table):
    """It has only weights of its own."""

    parts: list[Any]
    sample: Table


@dataclass(frozen=True)
class Chunked(Fused):
    """Starts come from the sample."""

    rows: ChunkedRows

    @property
    def on_sample(self) -> Fused:
        return Fused(self.rows.sample, self.n_classes, self.blocks)

    def e_step(self, point: Floats) -> tuple[float, list[Any]]:
        logliks, stats = zip(*self._each(Fused.e_step, point), strict=True)
        return sum(logliks), [reduce(operator.add, each) for each in zip(*stats, strict=True)]

    def evaluate(self, point: Floats) -> tuple[float, Floats, Floats]:
        totals, logliks, posteriors = zip(*self._each(Fused.evaluate, point), strict=True)
        return sum(totals), np.concatenate(logliks), np.hstack(posteriors)

    def information(self, point: Floats, outputs: Floats) -> Floats:
        return np.asarray(sum(self._each(_information, point)))

    def random_starts(self, generator: np.random.Generator, count: int) -> Floats:
        return self.on_sample.random_starts(generator, count)

    def _each(self, method: Callable[[Fused, Floats], Any], point: Floats) -> list[Any]:
        task = partial(_on_chunk, method, self.n_classes, self.blocks, point)
        return _computed(task, self.rows.parts)


def from_the_sample(model: Chunked, settings: Settings) -> Maximum:
    """The sample's best run goes on with all the rows."""
    start = by_stages(model.on_sample, settings)
    best = maximise(model, start.point[None], settings.max_iter, settings.tol)
    # The other runs keep their distance from the best.
    logliks = start.logliks - start.loglik + best.loglik
    return replace(best, point=model.in_order(best.point), logliks=logliks)


def _computed(function: Callable[..., Any], *arguments: Any) -> list[Any]:
    import dask

    task = dask.delayed(function, name="mixreg")
    return list(dask.compute(*(task(*each) for each in zip(*arguments, strict=True))))


def _sampled(positions: Ints, part: Any, first: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame = as_frame(part).set_axis(pd.RangeIndex(first, first + len(part)))
    own = positions[slice(*positions.searchsorted([first, first + len(part)]))]
    return frame.iloc[own - first], frame.iloc[_telling(frame)]


def _telling(frame: pd.DataFrame) -> Ints:
    """The rows with a column's least and largest, a fraction, or the first of a category."""
    places = []
    for _, column in frame.items():
        firsts = np.flatnonzero(~column.duplicated().to_numpy())
        if variables.holds_numbers(column) and len(firsts) > variables.MOST_CATEGORIES:
            y = column.to_numpy(np.float64, na_value=np.nan)
            firsts = np.array([np.nanargmin(y), np.nanargmax(y), (~is_count(y) & (y > 0)).argmax()])
        places += firsts[: variables.MOST_CATEGORIES + 2].tolist()
    return np.unique(places)


def _coded(
    code: Callable[[pd.DataFrame], Table], part: Any, number: int
) -> tuple[Table, Bools, int]:
    try:
        rows = code(as_frame(part))
    except InputError as error:
        raise InputError(f"In chunk {number + 1}: {error}") from None
    used = ~rows.empty
    incomplete = int((used & ~rows.observed.all(axis=1)).sum())
    return rows if used.all() else rows.take(np.flatnonzero(used)), used, incomplete


def _on_chunk(method: Any, n_classes: int, blocks: Any, point: Floats, part: Any) -> Any:
    with np.errstate(all="ignore"):
        return method(Fused(part[0], n_classes, [*map(copy, blocks)]), point)


def _information(model: Fused, point: Floats) -> Floats:
    return model.information(point, model.evaluate(point)[2])

"""From the columns' `Family` descriptions to `Block`s."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Family, registry
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data.inputs import describe_row
from mixreg.data.variables import measurements
from mixreg.errors import InputError, PluginError
from mixreg.mixture.em import NoFit
from mixreg.mixture.product import Block
from mixreg.references import resolve

_CHANGE = 1e-4
"""A step of numerical differentiation changes the log density by about this much."""


def coding_of(family: Family, column: pd.Series, rows: Bools) -> Any:
    """What a fit remembers of a column, from its ``rows``. For plain functions it is their
    estimate, which gives the parameters' names and sizes."""
    if family.block is not None:
        return resolve(family.block).coding(column, rows)
    y = _values(family, column)[rows]
    y = y[~np.isnan(y)]
    found = _called(family, "estimate", y, np.ones(len(y)))
    if not isinstance(found, Mapping) or not all(np.ndim(each) == 0 for each in found.values()):
        raise PluginError(f"The estimate of family {family.name!r} must be a dict of numbers.")
    found = {name: float(value) for name, value in found.items()}
    if not np.isfinite(_called(family, "log_density", y, **found)).all():
        raise InputError(
            f"The {family.name} family gives some values of {column.name!r} no finite density. "
            "Choose another family, or correct those values."
        )
    return found


def blocks_of(families: Mapping[Any, str], codings: Mapping[Any, Any]) -> list[Block]:
    """One block for each family, or for each of its columns if it is plain functions or
    `Block.per_column`."""
    blocks: list[Block] = []
    for family in (registry.families[name] for name in dict.fromkeys(families.values())):
        own = {name: codings[name] for name in families if families[name] == family.name}
        if family.block is None:
            blocks += [PlainBlock(family, *each) for each in own.items()]
        elif (block := resolve(family.block)).per_column:
            blocks += [block({name: coding}) for name, coding in own.items()]
        else:
            blocks.append(block(own))
    return blocks


def require_in_range(column: pd.Series, accepted: Bools, family: str) -> None:
    """Raise the error for the first cell that is not ``accepted``."""
    if not accepted.all():
        row = int(accepted.argmin())
        raise InputError(
            f"Column {column.name!r} holds {column.iloc[row]} in {describe_row(column.index, row)}"
            f", outside the range of the {family} family. Correct the cell, or choose another "
            "family."
        )


class PlainBlock(Block):
    """One column, by a `Family`'s plain functions. Its statistics are the values themselves."""

    def __init__(self, family: Family, column: Any, pooled: dict[str, float]) -> None:
        super().__init__({column: pooled})
        self.family, self.column, self.keys = family, column, list(pooled)
        self.names = [(column, key) for key in pooled]
        self.scales = np.array([abs(value) or 1.0 for value in pooled.values()])

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        return _values(self.family, frame[self.column])

    def add_log_density(self, params: Floats, data: Floats, out: Floats) -> None:
        seen = _seen(data)
        for own, logs in zip(params, out, strict=True):
            logs[seen] += self._call("log_density", own, data[seen])

    def accumulate(self, params: Floats, data: Floats, z: Floats) -> list[tuple[Floats, Floats]]:
        seen = _seen(data)
        return [(data[seen], z[:, seen])]

    def m_step(self, stats: list[tuple[Floats, Floats]], previous: Floats) -> Floats:
        y, z = (np.concatenate(each, axis=-1) for each in zip(*stats, strict=True))
        if not z.any(axis=1).all():
            raise NoFit(f"a class has no value of {self.column!r}")
        found = [_called(self.family, "estimate", y, w) for w in z]
        params = np.array([[each[key] for key in self.keys] for each in found], np.float64)
        # A start's densities are tried too, so that a failure can name its cause.
        logs = [] if previous.any() else [self._call("log_density", own, y) for own in params]
        if np.isnan(params).any() or np.isnan(logs).any():
            raise NoFit(f"the {self.family.name} family gave NaN for {self.column!r}")
        return params

    def scores(self, params: Floats, data: Floats) -> Floats:
        seen, scores = _seen(data), np.zeros((*params.shape, len(data)))
        for own, out in zip(params, scores, strict=True):
            out[:, seen] = self._slopes(own, data[seen], self._steps(own, data[seen]))
        return scores

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        seen = _seen(data)
        classes = zip(params, z[:, seen], strict=True)
        return np.array([self._curvature(own, data[seen], w) for own, w in classes])

    def _curvature(self, own: Floats, y: Floats, w: Floats) -> Floats:
        """At a kink, as in Laplace's density, the curvature depends on the step. The scores'
        products then stand in, since they estimate the same information."""
        steps = self._steps(own, y)
        scores = self._slopes(own, y, steps)
        products = (scores * w) @ scores.T

        def by(steps_of_slopes: Floats) -> Floats:
            return -_differences(lambda at: self._slopes(at, y, steps) @ w, own, steps_of_slopes)

        fine, squares = by(steps), products.diagonal()
        if (odd := (fine.diagonal() > 3 * squares) | (3 * fine.diagonal() < squares)).any():
            with np.errstate(all="ignore"):
                wide = np.where(odd, np.minimum(0.3 / np.sqrt(squares), 1000 * steps), steps)
                ratios = by(wide).diagonal() / fine.diagonal()
            if ((ratios > 2) | (np.abs(ratios) < 1 / 2)).any():
                return np.asarray(products)
        return np.asarray((fine + fine.T) / 2)

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        if self.family.sample is None:
            raise InputError(
                f"This simulates values, and the {self.family.name} family cannot. Give its "
                "Family a sample function."
            )
        values = np.empty(len(classes))
        for k, own in enumerate(params):
            values[classes == k] = self._call("sample", own, generator, int((classes == k).sum()))
        return {self.column: values}

    def _call(self, name: str, own: Floats, *arguments: Any) -> Any:
        return _called(self.family, name, *arguments, **dict(zip(self.keys, own, strict=True)))

    def _slopes(self, own: Floats, y: Floats, steps: Floats) -> Floats:
        """Parameters x values. A value that the class cannot give has none."""
        if self.family.scores is None:
            slopes = _differences(lambda at: self._call("log_density", at, y), own, steps)
        else:
            found = self._call("scores", own, y)
            slopes = np.array([np.broadcast_to(found[key], y.shape) for key in self.keys])
        return np.where(np.isfinite(slopes), slopes, 0)

    def _steps(self, own: Floats, y: Floats) -> Floats:
        """Steps that suit each parameter, whatever its units and origin, judged on the values that
        the class finds likeliest."""
        steps, logs = (
            _CHANGE * np.where(own == 0, 1, np.abs(own)),
            self._call("log_density", own, y),
        )
        likely = np.unique(y[np.argsort(-logs)[: 1 + len(y) // 4]])
        for _ in range(4 * bool(len(y))):
            moved = [self._call("log_density", at, likely) for at in own + np.diag(steps)]
            changes = np.abs(moved - self._call("log_density", own, likely)).max(axis=1)
            steps *= np.clip(_CHANGE / np.nan_to_num(changes, nan=1.0), 1e-3, 10)
        return steps


def _differences(function: Callable[[Floats], Floats], at: Floats, steps: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        changes = [function(at + move) - function(at - move) for move in np.diag(steps)]
        return np.array(changes) / (2 * steps[:, None])


def _seen(data: Floats) -> Bools | slice:
    gaps = np.isnan(data)
    return ~gaps if gaps.any() else slice(None)


def _values(family: Family, column: pd.Series) -> Floats:
    y = measurements(column)
    if family.accepts is not None:
        accepted, seen = np.ones(len(y), bool), _seen(y)
        accepted[seen] = _called(family, "accepts", y[seen])
        require_in_range(column, accepted, family.name)
    return y


def _called(family: Family, name: str, /, *arguments: Any, **parameters: Any) -> Any:
    try:
        with np.errstate(all="ignore"):
            return getattr(family, name)(*arguments, **parameters)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise NoFit(f"the {name} of family {family.name!r} failed: {error}") from error
    except Exception as error:
        message = f"The {name} of family {family.name!r} failed: {type(error).__name__}: {error}"
        raise PluginError(message) from error

"""Ordered categories, by adjacent-category logits with steps that all classes share."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.mixture.layout import BOUNDARY
from mixreg.mixture.product import Limits
from mixreg_families.blocks import Categorical, Linear

SEPARATED = "the answers separate the classes completely"
_FIRST_STEPS = 20
_RIDGE = 1e-9


class Ordinal(Linear):
    """log P(next) / P(category) = the class's location + the category's step, which is 0 for the
    first. A column's parameters are together, and the features are those of `Categorical`."""

    family = "ordinal"
    shared: Bools

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.plain = Categorical(codings)
        self.names = [
            (column, f"step after {each}" if place else "location")
            for column, own in codings.items()
            for place, each in enumerate(own[:-1])
        ]
        # Columns are padded to the most categories, so that one solve serves them all.
        counts = np.array([*map(len, codings.values())])
        ranks = np.arange(counts.max())
        self.is_category = ranks < counts[:, None]
        self.is_parameter = self.is_category[:, 1:]
        self.shared = (self.is_parameter & (ranks[:-1] > 0))[self.is_parameter]
        self.design = (ranks[:, None] > ranks[:-1]).astype(np.float64)
        self.design[:, 0] = ranks

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> list[Any]:
        found = variables.find_answers(column, rows)
        is_text = any(isinstance(each, str) for each in found)
        if is_text and len(found) > 2 and not isinstance(column.dtype, pd.CategoricalDtype):
            raise InputError(
                f"Column {column.name!r} holds text, such as {found[-1]!r}, which has no order. "
                "Code it as numbers, or make it an ordered categorical."
            )
        return found

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Bools:
        return self.plain.prepare(frame, strict)

    def coefficients(self, params: Floats) -> Floats:
        return self._logs(self._padded(params, self.is_parameter))[:, self.is_category]

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        """Newton's step for each column's locations and steps, cut to a length that must gain."""
        counts, k = self._padded(stats, self.is_category), len(stats)
        own, totals = self._padded(previous, self.is_parameter), counts.sum(axis=2, keepdims=True)
        # Classes x a class's parameters x all of a column's.
        ties = np.zeros((k, own.shape[2], k + own.shape[2] - 1))
        ties[range(k), 0, range(k)], ties[:, 1:, k:] = 1, np.eye(own.shape[2] - 1)
        ridge = _RIDGE * np.eye(ties.shape[2])
        for _ in range(1 if previous.any() else _FIRST_STEPS):
            chances = np.exp(self._logs(own))
            slopes = ((counts - totals * chances) @ self.design @ ties).sum(axis=0)
            bends = self._covariances(chances) * totals[..., None]
            bends = (ties.swapaxes(-1, -2)[:, None] @ bends @ ties[:, None]).sum(axis=0) + ridge
            step = np.linalg.solve(bends, slopes[..., None])[..., 0] @ ties.swapaxes(-1, -2)
            reach = np.ptp(step @ self.design.T, axis=2).max(axis=0)[:, None] + 1e-300
            own = own + step * np.where(reach < 1, 1, np.log1p(reach) / reach)
            if reach.max() < 0.3:
                break
        return own[:, self.is_parameter]

    def scores(self, params: Floats, data: Floats) -> Floats:
        chances = np.exp(self._logs(self._padded(params, self.is_parameter)))
        answers = self._padded(data, self.is_category)
        seen = np.broadcast_to(
            answers.sum(axis=2)[..., None], (len(data), *self.is_parameter.shape)
        )
        means = (chances @ self.design)[:, self.is_parameter, None]
        own = (answers @ self.design)[:, self.is_parameter]
        return np.asarray(own.T - means * seen[:, self.is_parameter].T)

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        chances = np.exp(self._logs(self._padded(params, self.is_parameter)))
        totals = self._padded(z @ data, self.is_category).sum(axis=2)
        bends = self._covariances(chances) * totals[..., None, None]
        column, rank = np.nonzero(self.is_parameter)
        own = bends[:, column[:, None], rank[:, None], rank]
        return np.asarray(own * np.equal.outer(column, column))

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        return self.plain.sample(np.exp(self.coefficients(params)), classes, generator)

    def limits(self, params: Floats, sizes: Floats) -> Limits:
        """A class is separated if it gives one answer only. A step is infinite if no class gives
        both of its answers, and then so are the locations that are measured from it."""
        chances = np.exp(self._logs(self._padded(params, self.is_parameter)))
        lost = np.zeros((len(params), *self.is_parameter.shape), bool)
        lost[:, :, 0] = chances.max(axis=2) > 1 - BOUNDARY
        linked = np.minimum(chances[..., 1:], chances[..., :-1]).max(axis=0) > BOUNDARY
        lost |= (self.is_parameter & ~linked).any(axis=1)[:, None]
        yield lost[:, self.is_parameter], SEPARATED

    def _logs(self, own: Floats) -> Floats:
        """Classes x columns x categories."""
        logits = np.where(self.is_category, own @ self.design.T, -np.inf)
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=2, keepdims=True))

    def _covariances(self, chances: Floats) -> Floats:
        centred = self.design - (chances @ self.design)[:, :, None]
        return np.asarray((centred * chances[..., None]).swapaxes(-1, -2) @ centred)

    @staticmethod
    def _padded(table: Floats, places: Bools) -> Floats:
        padded = np.zeros((len(table), *places.shape))
        padded[:, places] = table
        return padded

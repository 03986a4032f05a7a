"""Measurements with a share of exact zeros: the two-part model."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.product import Limits
from mixreg_families.base import is_not_negative, parts
from mixreg_families.blocks import Categorical, Gamma, Linear, Lognormal, Normal

_FEWEST = 2
"""With fewer other values than this, a class keeps the parameters that it had for them."""


class TwoPart(Linear):
    """Whether a value is zero is a category, and to `base` a zero is a gap."""

    base: ClassVar[type[Normal] | type[Gamma]]

    def __init__(self, codings: dict[Any, Any]) -> None:
        super().__init__(codings)
        self.zeros = Categorical({column: ["zero", "not zero"] for column in codings})
        self.others, self.cut = self.base(codings), 2 * len(codings)
        self.names = self.zeros.names + self.others.names
        self.sets = np.append(self.zeros.sets, np.broadcast_to(self.others.sets, self.cut))
        self.scales = np.append(np.ones(self.cut), self.others.scales)

    @classmethod
    def coding(cls, column: pd.Series, rows: Bools) -> Any:
        y = cls.numbers(column.to_frame())[:, 0]
        others = pd.Series(np.where(y == 0, np.nan, y))
        if others[rows].nunique() < 2:
            raise InputError(
                f"Column {column.name!r} has one value besides 0, too few for the {cls.family} "
                "family. Make it categorical."
            )
        return cls.base.coding(others, rows)

    def prepare(self, frame: pd.DataFrame, strict: bool) -> Floats:
        y = self.numbers(frame[[*self.codings]])
        others = pd.DataFrame(np.where(y == 0, np.nan, y), columns=pd.Index([*self.codings]))
        kinds = np.stack([y == 0, np.abs(y) > 0], axis=2).reshape(len(y), -1)
        return np.hstack([kinds, self.others.prepare(others, strict)])

    def coefficients(self, params: Floats) -> Floats:
        zeros, others = self._split(params)
        return np.hstack([self.zeros.coefficients(zeros), self.others.coefficients(others)])

    def m_step(self, stats: Floats, previous: Floats) -> Floats:
        (counts, sums), before = self._split(stats), self._split(previous)[1]
        scarce = parts(sums, 3)[0] < _FEWEST
        found = self.others.m_step(np.where(np.tile(scarce, 3), sums.sum(axis=0), sums), before)
        held = np.tile(scarce, 2) & before.any()
        return np.hstack([self.zeros.m_step(counts, counts), np.where(held, before, found)])

    def scores(self, params: Floats, data: Floats) -> Floats:
        each = zip((self.zeros, self.others), self._split(params), self._split(data), strict=True)
        return np.hstack([block.scores(own, features) for block, own, features in each])

    def curvature(self, params: Floats, data: Floats, z: Floats) -> Floats:
        total, cut = np.zeros((len(params), 2 * self.cut, 2 * self.cut)), self.cut
        total[:, :cut, :cut] = self.zeros.curvature(params[:, :cut], data[:, :cut], z)
        total[:, cut:, cut:] = self.others.curvature(params[:, cut:], data[:, cut:], z)
        return total

    def sample(
        self, params: Floats, classes: Ints, generator: np.random.Generator
    ) -> dict[Any, Any]:
        zeros, others = self._split(params)
        kinds = self.zeros.sample(zeros, classes, generator)
        drawn = self.others.sample(others, classes, generator)
        return {name: np.where(kinds[name] == "zero", 0, y) for name, y in drawn.items()}

    def limits(self, params: Floats, sizes: Floats) -> Limits:
        scarce = np.tile(params[:, 1 : self.cut : 2] * sizes[:, None] < _FEWEST, 2)
        yield np.hstack([np.zeros_like(scarce), scarce]), "it has next to no values but zeros"

    def _split(self, table: Floats) -> tuple[Floats, Floats]:
        return table[:, : self.cut], table[:, self.cut :]


class ZeroInflatedNormal(TwoPart):
    family, base = "zero-inflated-normal", Normal


class ZeroInflatedLognormal(TwoPart):
    family, base = "zero-inflated-lognormal", Lognormal
    accepts = staticmethod(is_not_negative)


class ZeroInflatedGamma(TwoPart):
    family, base = "zero-inflated-gamma", Gamma
    accepts = staticmethod(is_not_negative)

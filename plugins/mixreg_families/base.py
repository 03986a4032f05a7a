"""What the built-in blocks share."""

from typing import ClassVar

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.data.inputs import numeric_values
from mixreg.mixture.families import require_in_range
from mixreg.mixture.product import Block

COLLAPSED = 1e-10
"""Less of a column's variance than this is lost in rounding."""


def is_positive(y: Floats) -> Bools:
    return y > 0


def is_not_negative(y: Floats) -> Bools:
    return y >= 0


def is_count(y: Floats) -> Bools:
    return np.asarray((y >= 0) & (y == np.floor(y)))


class BuiltIn(Block):
    """A block that knows its range."""

    family: ClassVar[str]
    accepts: ClassVar["staticmethod[[Floats], Bools] | None"] = None

    @classmethod
    def numbers(cls, frame: pd.DataFrame) -> Floats:
        """Rows x columns, column by column in memory, with NaN for gaps. A value outside the range
        is refused."""
        values = np.asfortranarray(numeric_values(frame, allow_gaps=True))
        if cls.accepts and not (accepted := cls.accepts(values) | np.isnan(values)).all():
            j = int(accepted.all(axis=0).argmin())
            require_in_range(frame.iloc[:, j], accepted[:, j], cls.family)
        return values


def parts(table: Floats, count: int) -> list[Floats]:
    """Its columns, cut into equal tables."""
    return [*table.reshape(len(table), count, -1).swapaxes(0, 1)]


def diagonal(values: Floats) -> Floats:
    return values[:, :, None] * np.eye(values.shape[1])

"""How other estimators reach `Mixture`'s families, its joint blocks and its choice among them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import pandas as pd

from mixreg import registry
from mixreg.arrays import Floats
from mixreg.mixture.product import Block
from mixreg.references import resolve


class Measurement(NamedTuple):
    """How columns are modelled within a class, as plain data."""

    families: dict[Any, str]
    joint: dict[tuple[Any, ...], str]
    """For each tuple of columns that depend on each other, their model."""
    codings: Mapping[Any, Any]


class Measurer(Protocol):
    """The part of `Mixture` that knows the families."""

    notes_: list[str]
    family_choices_: pd.DataFrame

    def measure(self, frame: pd.DataFrame, weights: Floats) -> Measurement:
        """Settle the families of the columns that vary, without a fit. The weights are counts."""

    def blocks_for(self, measurement: Measurement, columns: list[Any]) -> list[Block]:
        """The blocks of some of those columns."""


def measurer(**settings: Any) -> Measurer:
    """A `Mixture` with these settings."""
    found: Measurer = resolve(registry.methods["Mixture"].estimator)(**settings)
    return found

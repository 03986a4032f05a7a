"""How other estimators reach `Mixture`'s families, its joint blocks and its choice among them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import pandas as pd

from mixreg import registry
from mixreg.arrays import Floats, Ints
from mixreg.mixture.estimators.summaries import short
from mixreg.mixture.product import Block
from mixreg.references import resolve
from mixreg.summary import Summary
from mixreg.words import joined


class Measurement(NamedTuple):
    """How columns are modelled within a class, as plain data."""

    families: dict[Any, str]
    joint: dict[tuple[Any, ...], str]
    """For each tuple of columns that depend on each other, their model."""
    codings: dict[Any, Any]
    choices: pd.DataFrame
    """The families that BIC chose, with their leads."""

    @property
    def categorical(self) -> list[Any]:
        """The columns whose values are codes, with shares and no mean."""
        return [name for name, kind in self.families.items() if kind in ("categorical", "ordinal")]


class Measurer(Protocol):
    """The part of `Mixture` that knows the families."""

    notes_: list[str]

    def _measure(self, frame: pd.DataFrame, weights: Floats) -> Measurement:
        """Settle the families of the columns that vary, without a fit. The weights are counts."""

    def _blocks_for(self, measurement: Measurement, columns: list[Any]) -> list[Block]:
        """The blocks of some of those columns."""

    def _describe(self, measurement: Measurement, summary: Summary) -> None:
        """Add the families and the joint blocks to the facts and the methods."""


def measurer(**settings: Any) -> Measurer:
    """A `Mixture` with these settings."""
    found: Measurer = resolve(registry.methods["Mixture"].estimator)(**settings)
    return found


def limits(placed: Iterable[tuple[Block, Ints]], point: Floats, sizes: Floats) -> dict[int, str]:
    """The places of the parameters that ran to a limit, each with the reason."""
    return {
        place: reason
        for block, at in placed
        for lost, reason in block.limits(point[at], sizes)
        for place in at[lost].tolist()
    }


def add_estimates(
    summary: Summary, estimates: pd.DataFrame, columns: Sequence[Any], lost: dict[int, str]
) -> None:
    """The blocks' part of ``estimates_`` as tables by class, and notes on their `limits`."""
    own = estimates.astype({"variable": str}).set_index(["variable", "parameter", "class"])
    own.update(own[own.index.get_level_values("parameter").str.startswith("P(")].round(4))
    for title, part in (("Estimates", "estimate"), ("Standard errors", "se")):
        table = own[part].unstack(sort=False).loc[[*dict.fromkeys(map(str, columns))]]
        summary.tables[title] = short(table)
    groups: dict[tuple[int, Any, str], list[str]] = {}
    for place, reason in lost.items():
        k, name, parameter = estimates.iloc[place, :3]
        groups.setdefault((k, name, reason), []).append(parameter)
    alike: dict[tuple[str, Any, str], list[int]] = {}
    for (k, name, reason), parameters in groups.items():
        alike.setdefault((joined(parameters), name, reason), []).append(k)
    for (words, name, reason), classes in alike.items():
        who = (
            f"Classes {joined(sorted(classes))} have" if classes[1:] else f"Class {classes[0]} has"
        )
        summary.notes.append(f"{who} no estimate of {words} for {name!r}: {reason}.")

"""Runs an example's code, and compares its results with those expected."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg import Example, Expected, registry
from mixreg.errors import PluginError
from mixreg.examples import wording
from mixreg.summary import Summarised, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Result:
    """What was obtained for one `Expected`, written to the same digits."""

    expected: Expected
    obtained: str
    agrees: bool


def reproduce(
    name: str, *, figures: bool = False, variables: dict[str, Any] | None = None
) -> "Rerun":
    """Run a worked example, and compare its results with those published.

    Parameters
    ----------
    name : str
        An example of the gallery, or a plugin's. ``mixreg reproduce`` lists them.
    figures : bool, default=False
        Also draw its figures, with pyplot.
    variables : dict, optional
        Those of your own run of its code, such as ``globals()``, to compare in place of a new run.

    Returns
    -------
    Rerun
        It prints as the comparison.

    Examples
    --------
    >>> reproduce("pottery").agrees
    True
    """
    rerun = Rerun(registry.examples[name], variables)
    for figure in rerun.example.figures if figures else ():
        rerun.draw(figure)
    return rerun


class Rerun(Summarised):
    """A run of ``example``. Any failure of its code is raised as a `mixreg.PluginError`.

    Attributes
    ----------
    published : dict of list
        For each citation, its results.
    computed : list
        The results that no source prints.
    variables : dict
        Everything that the code defined, such as its fits.
    """

    def __init__(self, example: Example, variables: dict[str, Any] | None = None) -> None:
        self.example = example
        self.variables: dict[str, Any] = {"__name__": "__main__", **(variables or {})}
        if variables is None:
            with self._blaming("its code"):
                exec(example.code, self.variables)
        self.published = {
            citation: [self._result(each) for each in expected]
            for citation, expected in example.published.items()
        }
        self.computed = [self._result(each) for each in example.computed]

    @property
    def agrees(self) -> bool:
        """Whether every result is as expected."""
        groups = (*self.published.values(), self.computed)
        return all(result.agrees for group in groups for result in group)

    def summary(self) -> Summary:
        """Each result beside the one expected."""
        summary = Summary(self.example.description, wording.tally(self))
        for caption, heading, results in wording.sections(self):
            rows = [
                (each.expected.printed, each.obtained, wording.verdict(each)) for each in results
            ]
            labels = [each.expected.label for each in results]
            summary.tables[caption] = pd.DataFrame(rows, labels, [heading, "Obtained", "Verdict"])
        summary.notes = [*wording.credits(self.example), *self.example.notes]
        return summary

    def draw(self, name: str) -> "Figure":
        """Draw one of the example's figures, with pyplot."""
        import matplotlib.pyplot as plt

        already_open = set(plt.get_fignums())
        with self._blaming(f"the figure {name!r}"):
            exec(self.example.figures[name], self.variables)
            if set(plt.get_fignums()) <= already_open:
                raise ValueError("no new pyplot figure was drawn")
        return plt.gcf()

    @contextmanager
    def figure(self, name: str) -> Iterator["Figure"]:
        """`draw`, for a ``with`` block after which the figure is closed."""
        import matplotlib.pyplot as plt

        already_open = set(plt.get_fignums())
        try:
            yield self.draw(name)
        finally:
            for number in set(plt.get_fignums()) - already_open:
                plt.close(number)

    def _result(self, expected: Expected) -> Result:
        with self._blaming(repr(expected.expression)):
            return compare(expected, eval(expected.expression, self.variables))

    @contextmanager
    def _blaming(self, part: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The example {self.example.name!r} failed in {part} "
                f"({type(error).__name__}: {error})."
            ) from error


def compare(expected: Expected, obtained: Any) -> Result:
    """Compare one value, or a sequence or table of them read row by row, with those printed."""
    values = np.asarray(obtained, dtype=object).ravel().tolist()
    printed = expected.printed.split(", ")
    if len(values) != len(printed):
        return Result(expected, ", ".join(map(_as_text, values)) or "nothing", agrees=False)
    texts, verdicts = zip(
        *(_compare_one(*pair, expected.slack) for pair in zip(printed, values, strict=True)),
        strict=True,
    )
    return Result(expected, ", ".join(texts), all(verdicts))


def _compare_one(printed: str, value: Any, slack: float) -> tuple[str, bool]:
    if isinstance(value, bool) or not isinstance(value, Real) or not _NUMBER.fullmatch(printed):
        return _as_text(value), _as_text(value) == printed
    number, target = float(value), Decimal(printed)
    _, digits, exponent = target.as_tuple()
    last_place = int(exponent)
    allowed = Decimal(5).scaleb(last_place - 1) + Decimal(slack) * abs(target)
    agrees = bool(np.isfinite(number)) and abs(Decimal(repr(number)) - target) <= allowed
    layout = f".{len(digits) - 1}e" if "e" in printed.lower() else f"z.{-last_place}f"
    return format(number, layout), agrees


def _as_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return str(value)

"""Finds out whether rounding decides a result in R itself, by running R on nudged data.

That R is unsteady excuses nothing by itself, for a wrong method must fail on tied data too. So the
table is also tried with its ties broken. There the two sides must agree, or else our result must
be one of R's own. And chance is not rounding: each run of R that is relied on must repeat.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from mixreg import Case, Field
from mixreg.arrays import Floats
from mixreg.assessment.estimators import input_tag
from mixreg_validation.differences import differences
from mixreg_validation.findings import Finding, Scale, Verdict, Weighing
from mixreg_validation.trial import REPEATS, RCall, in_python

NUDGE = 1e-13
"""The relative change to the data under which R is asked to agree with itself."""
TIE_BREAK = 1e-6
"""A relative change that puts tied values, and the squares of their gaps, beyond rounding."""
MOST_RERUNS = 12
SAME_ORDER = 10
"""R's own movement accounts for a difference up to this many times as large."""
_MOVES = f"R moves as far when the data change by {NUDGE:g}, with or without ties"
_TIED = (
    f"R changes when the data change by {NUDGE:g}, and after a change of {TIE_BREAK:g} both agree"
)
_UNREPEATABLE = (
    "R does not agree with itself on unchanged data, so no difference can be put down to rounding. "
    "The twin's R code must keep the seed that it is given, and use no other source of chance"
)


class Experiment:
    """Reruns of R around one table."""

    def __init__(self, case: Case, theirs: RCall) -> None:
        self._case, self._theirs = case, theirs
        self._made: dict[tuple[RCall, int], RCall] = {}

    def settled(self, scale: Scale, found: Weighing) -> list[Finding]:
        """The findings, with rounding blamed for the mismatches if it is shown to be the cause."""
        if not any(each.verdict in (Verdict.ROUNDING, Verdict.MISMATCH) for each in found.findings):
            return found.findings
        if self._theirs.repeats:
            if not (evidence := self._evidence(scale, found)):
                return found.findings
            if all(call.repeats for call in self._made.values()):
                return found.explained(Verdict.ROUNDING, evidence).findings
        failure = Finding("R repeats", REPEATS, 0, np.inf, 0.0, Verdict.MISMATCH, _UNREPEATABLE)
        return [*found.findings, failure]

    def _evidence(self, scale: Scale, found: Weighing) -> str | None:
        # Codes of categories have no last bit to change.
        if not found.unexplained or input_tag(scale.estimator, "categorical"):
            return None
        if not any(_moves_as_far(found, rerun) for rerun in self._reruns(scale, found)):
            return None
        untied = self._nudged(scale, self._theirs, TIE_BREAK, MOST_RERUNS)
        case = replace(self._case, data=untied.arguments["data"])
        found = scale.weigh(in_python(scale.twin, case, scale.estimator), untied)
        if not found.unexplained:
            return _TIED
        return _MOVES if _is_among(chain([found], self._reruns(scale, found))) else None

    def _reruns(self, scale: Scale, found: Weighing) -> Iterator[Weighing]:
        for seed in range(MOST_RERUNS):
            yield scale.compare(found.ours, self._nudged(scale, found.theirs, NUDGE, seed))

    def _nudged(self, scale: Scale, call: RCall, size: float, seed: int) -> RCall:
        if (call, seed) not in self._made:
            table: pd.DataFrame = call.arguments["data"].copy()
            noise = np.random.default_rng(seed).uniform(-size, size, table.shape)
            if input_tag(scale.estimator, "pairwise"):
                noise = (noise + noise.T) / 2
            for name, changes in zip(table.columns, noise.T, strict=True):
                if table[name].dtype.kind in "iuf":
                    table[name] = table[name] * (1 + changes)
            self._made[call, seed] = call.again(data=table)
        return self._made[call, seed]


def _moves_as_far(found: Weighing, rerun: Weighing) -> bool:
    """Whether R has moved as far as we differ from it, in some field."""
    before, after = found.r_values, rerun.r_values
    return before["outcome"] != after["outcome"] or any(
        SAME_ORDER * differences(field, after.get(field.name), before.get(field.name)).largest
        >= min(1.0, apart.largest)
        for field, apart in found.unexplained.items()
    )


def _is_among(weighings: Iterator[Weighing]) -> bool:
    """Whether some of R's results have our very labels and counts, and vary as far in the rest."""
    first: Weighing | None = None
    moved: dict[Field, Floats] = {}
    for each in weighings:
        if any(np.asarray(each.ours.values[f.name]).dtype.kind != "f" for f in each.unexplained):
            continue
        first = first or each
        within = True
        for field, apart in first.unexplained.items():
            values = (side.r_values.get(field.name) for side in (each, first))
            if (sizes := differences(field, *values).sizes).shape == apart.sizes.shape:
                moved[field] = np.maximum(moved.get(field, 0.0), sizes)
            allowed = np.maximum(field.tolerance, SAME_ORDER * moved.get(field, 0.0))
            within &= bool(((apart.sizes <= allowed) | apart.exempt).all())
        if within or not each.unexplained:
            return True
    return False

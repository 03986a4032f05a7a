"""Finds out whether rounding decides a result in R itself, by running R on nudged data.

That R is unsteady excuses nothing by itself, for a wrong method must fail on tied data too. So the
table is also tried with its ties broken. There the two sides must agree, or else R must still move
as far as they differ, in every entry that differs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, Field, RTwin
from mixreg.assessment.estimators import input_tag
from mixreg.inputs import as_frame
from mixreg_validation.comparison import Differences
from mixreg_validation.session import RSession
from mixreg_validation.trial import OUTCOME, Trial, in_r

NUDGE = 1e-13
"""The relative change to the data under which R is asked to agree with itself."""
TIE_BREAK = 1e-7
"""A relative change that puts tied values well beyond the reach of rounding."""
MOST_RERUNS = 12
SAME_ORDER = 10
"""R's own movement accounts for a difference up to this many times as large."""
_MOVES = f"R moves as far when the data change by {NUDGE:g}, with or without ties"
_TIED = (
    f"R changes when the data change by {NUDGE:g}, and after a change of {TIE_BREAK:g} both agree"
)

Unexplained = Mapping[Field, Differences]
"""The fields that differ from R's, with the entries that have another explanation exempt."""


class Reruns:
    """R's results on nudged copies of one table, made when they are first needed."""

    def __init__(
        self, twin: RTwin, case: Case, estimator: Any, arguments: Mapping[str, Any], r: RSession
    ) -> None:
        self._twin, self._case, self._estimator = twin, case, estimator
        self._arguments, self._r = arguments, r
        self._made: dict[tuple[float, int], tuple[Reruns, Trial]] = {}

    def evidence(
        self, found: Unexplained, theirs: Trial, refit: Callable[[Case, Trial], Unexplained]
    ) -> str | None:
        """Why rounding accounts for ``found``, if it does. ``refit`` compares on another table."""
        # Codes of categories have no last bit to change.
        if not found or input_tag(self._estimator, "categorical"):
            return None
        if not any(somewhere for somewhere, _ in self._movements(found, theirs)):
            return None
        untied, theirs = self._rerun(TIE_BREAK, MOST_RERUNS)
        if not (found := refit(untied._case, theirs)):
            return _TIED
        covered = any(everywhere for _, everywhere in untied._movements(found, theirs))
        return _MOVES if covered else None

    def _movements(self, found: Unexplained, theirs: Trial) -> Iterator[tuple[bool, bool]]:
        """After each rerun: has R moved as far as we differ in some field, and in every entry?"""
        moved = {field: np.zeros_like(each.sizes) for field, each in found.items()}
        for seed in range(MOST_RERUNS):
            _, rerun = self._rerun(NUDGE, seed)
            somewhere, everywhere = rerun.values[OUTCOME.name] != theirs.values[OUTCOME.name], True
            for field, apart in found.items():
                sizes = rerun.against(theirs, field).sizes
                if sizes.shape == apart.sizes.shape:
                    moved[field] = np.maximum(moved[field], sizes)
                somewhere |= SAME_ORDER * sizes.max(initial=0.0) >= min(1.0, apart.largest)
                allowed = np.maximum(field.tolerance, SAME_ORDER * moved[field])
                everywhere &= bool(((apart.sizes <= allowed) | apart.exempt).all())
            yield somewhere, everywhere

    def _rerun(self, size: float, seed: int) -> tuple["Reruns", Trial]:
        if (size, seed) not in self._made:
            data = self._nudged(as_frame(self._case.data), size, seed)
            case, arguments = replace(self._case, data=data), {**self._arguments, "data": data}
            reruns = Reruns(self._twin, case, self._estimator, arguments, self._r)
            self._made[size, seed] = reruns, in_r(self._twin, arguments, self._r)
        return self._made[size, seed]

    def _nudged(self, table: pd.DataFrame, size: float, seed: int) -> pd.DataFrame:
        noise = np.random.default_rng(seed).uniform(-size, size, table.shape)
        factors = 1 + ((noise + noise.T) / 2 if input_tag(self._estimator, "pairwise") else noise)
        nudged = table.copy()
        for (name, column), factor in zip(table.items(), factors.T, strict=True):
            if column.dtype.kind in "iuf":
                nudged[name] = column * factor
        return nudged

"""Finds out whether rounding decides a result in R itself, by running R on nudged data.

That R is unsteady somewhere excuses nothing: a wrong method must fail on tied data too. Either
each entry that differs moves about as far in R, or the two sides agree once the ties are broken.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, Field, RTwin
from mixreg.assessment.estimators import input_tag
from mixreg.inputs import as_frame
from mixreg_validation.session import RSession
from mixreg_validation.trial import OUTCOME, Trial, in_r

NUDGE = 1e-13
"""The relative change to the data under which R is asked to agree with itself."""
TIE_BREAKS = (1e-9, 1e-6)
"""Relative changes that put tied values well beyond the reach of rounding."""
MOST_RERUNS = 12
SAME_ORDER = 10
"""R's own movement accounts for a difference up to this many times as large."""


class Reruns:
    """R's results on nudged copies of one table, made when they are first needed."""

    def __init__(
        self, twin: RTwin, case: Case, estimator: Any, arguments: Mapping[str, Any], r: RSession
    ) -> None:
        self._twin, self._case, self._arguments, self._r = twin, case, arguments, r
        self._symmetric = input_tag(estimator, "pairwise")
        self._possible = not input_tag(estimator, "categorical")
        self._made: dict[tuple[float, int], tuple[Case, Trial]] = {}

    def explain(
        self, fields: list[Field], ours: Trial, theirs: Trial, agree: Callable[[Case, Trial], bool]
    ) -> dict[str, str]:
        """The evidence for each of the differing ``fields`` that rounding decides.

        ``agree`` fits another table here, and tells whether the result is the given one of R's.
        """
        if not fields or not self._possible:
            return {}
        found = {field.name: ours.against(theirs, field) for field in fields}
        moved = {name: np.zeros_like(each.sizes) for name, each in found.items()}
        evidence: dict[str, str] = {}
        unsteady = False
        for seed in range(MOST_RERUNS):
            _, rerun = self._rerun(NUDGE, seed)
            unsteady |= rerun.values[OUTCOME.name] != theirs.values[OUTCOME.name]
            for field in fields:
                name, sizes = field.name, rerun.against(theirs, field).sizes
                if sizes.shape == moved[name].shape:
                    moved[name] = np.maximum(moved[name], sizes)
                unsteady |= SAME_ORDER * sizes.max(initial=0.0) >= min(1.0, found[name].largest)
                allowed = np.maximum(field.tolerance, SAME_ORDER * moved[name])
                if ((found[name].sizes <= allowed) | found[name].exempt).all():
                    evidence[name] = f"R moves as far when the data change by {NUDGE:g}"
            if len(evidence) == len(fields):
                return evidence
        if unsteady and any(agree(*self._rerun(size, 0)) for size in TIE_BREAKS):
            words = f"R changes when the data change by {NUDGE:g}, and with ties broken both agree"
            return {field.name: words for field in fields}
        return evidence

    def _rerun(self, size: float, seed: int) -> tuple[Case, Trial]:
        if (size, seed) not in self._made:
            data = self._nudged(as_frame(self._case.data), size, seed)
            trial = in_r(self._twin, {**self._arguments, "data": data}, self._r)
            self._made[size, seed] = replace(self._case, data=data), trial
        return self._made[size, seed]

    def _nudged(self, table: pd.DataFrame, size: float, seed: int) -> pd.DataFrame:
        noise = np.random.default_rng(seed).uniform(-size, size, table.shape)
        factors = 1 + ((noise + noise.T) / 2 if self._symmetric else noise)
        nudged = table.copy()
        for (name, column), factor in zip(table.items(), factors.T, strict=True):
            if column.dtype.kind in "iuf":
                nudged[name] = column * factor
        return nudged

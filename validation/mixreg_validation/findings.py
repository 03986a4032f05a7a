"""Weighs one fit against one result of R's, field by field."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from mixreg import Field, RTwin
from mixreg.arrays import Bools
from mixreg.references import resolve
from mixreg_validation.differences import Differences, differences, renumbered
from mixreg_validation.trial import OUTCOME, RCall, Trial

DEFAULT_TOLERANCE = 1e-9
"""The least tolerance without ``r_compat``, whose faster routes add up in another order."""


class Verdict(StrEnum):
    """From best to worst."""

    AGREES = "agrees"
    LISTED = "listed difference"
    BETTER = "better than R"
    ROUNDING = "decided by rounding"
    MISMATCH = "mismatch"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a whole."""
    return max(verdicts, key=list(Verdict).index)


@dataclass(frozen=True)
class Finding:
    """One field of one fit."""

    field: str
    n_compared: int
    n_exempt: int
    difference: float
    tolerance: float
    verdict: Verdict
    reason: str = ""


@dataclass(frozen=True)
class Weighing:
    """One fit against one run of R."""

    ours: Trial
    theirs: RCall
    r_values: Mapping[str, Any]
    """With the clusters in our order."""
    findings: list[Finding]
    unexplained: Mapping[Field, Differences]
    """The fields that mismatch, with the entries that have an explanation exempt."""

    def explained(self, verdict: Verdict, reason: str) -> "Weighing":
        """The same, with this verdict in place of every mismatch."""
        findings = [
            replace(each, verdict=verdict, reason=reason)
            if each.verdict is Verdict.MISMATCH
            else each
            for each in self.findings
        ]
        rest = self.unexplained if verdict is Verdict.MISMATCH else {}
        return replace(self, findings=findings, unexplained=rest)


@dataclass(frozen=True)
class Scale:
    """Weighs the fits of one estimator."""

    twin: RTwin
    estimator: Any

    @property
    def mode(self) -> str:
        r_compat = self.estimator.get_params().get("r_compat")
        return "as given" if r_compat is None else "r_compat" if r_compat else "default"

    def weigh(self, ours: Trial, theirs: RCall) -> Weighing:
        """Compare. Another optimum than R's counts only if R, started there, stays there."""
        first = self.compare(ours, theirs)
        objective = next((field for field in first.unexplained if field.better), None)
        searches = any(field.better for field in self.twin.fields) and self.mode != "r_compat"
        if not first.unexplained or OUTCOME in first.unexplained or not searches:
            return first
        known = {name: np.asarray(v) for name, v in ours.values.items() if v is not None}
        options = {**theirs.arguments["options"], "resume": known}
        if (resumed := self.compare(ours, theirs.again(options=options))).unexplained:
            fields = ", ".join(field.name for field in resumed.unexplained)
            reason = next(each.reason for each in resumed.findings if each.verdict == "mismatch")
            return resumed.explained(
                Verdict.MISMATCH, f"R, started from this fit, does not confirm {fields} ({reason})"
            )
        verdict = Verdict.LISTED if self.mode == "default" else Verdict.MISMATCH
        standing = "R's own start ends at an optimum that is as good"
        if objective is not None:
            mine, r = (np.asarray(v[objective.name]).item() for v in (ours.values, first.r_values))
            standing = f"{objective.name} is {mine:.10g} here, and {r:.10g} from R's own start"
            if mine > r if objective.better == "higher" else mine < r:
                verdict = Verdict.BETTER
            else:
                standing += ", so try more starts"
        return first.explained(verdict, f"R, started from this fit, stays there; {standing}")

    def compare(self, ours: Trial, theirs: RCall) -> Weighing:
        """The findings before any further run of R."""
        twin, sides = self.twin, {"mixreg": ours.refusal, "R": theirs.trial.refusal}
        refusals = [f'{side} refuses: "{why}"' for side, why in sides.items() if why is not None]
        fitted = ours.fit is not None
        listed = resolve(twin.differences)(ours.fit) if twin.differences and fitted else {}
        r_values = renumbered(twin.fields, ours.values, theirs.trial.values)
        findings, unexplained = [], {}
        for field in (OUTCOME,) if refusals else twin.fields:
            if self.mode == "default" and field is not OUTCOME:
                field = replace(field, tolerance=max(field.tolerance, DEFAULT_TOLERANCE))
            values = ours.values[field.name], r_values.get(field.name)
            finding, rest = _finding(field, values, listed, refusals)
            findings.append(finding)
            if finding.verdict is Verdict.MISMATCH:
                unexplained[field] = rest
        if not any(each.n_compared for each in findings):
            raise ValueError("the twin compared nothing")
        return Weighing(ours, theirs, r_values, findings, unexplained)


def _finding(
    field: Field, values: tuple[Any, Any], listed: Mapping[str, Any], refusals: list[str]
) -> tuple[Finding, Differences]:
    """The verdict on one field, and the differences that no listed reason covers."""
    found = differences(field, *values)
    beyond = found.sizes > field.tolerance
    reaches = {words: _reach(scope, field, beyond.size) for words, scope in listed.items()}
    rest = differences(field, *values, np.any([np.zeros_like(beyond), *reaches.values()], axis=0))
    if rest.largest > field.tolerance:
        verdict, reasons = Verdict.MISMATCH, refusals or [rest.remark]
    elif found.largest > field.tolerance:
        applying = [words for words, reach in reaches.items() if (reach & beyond).any()]
        verdict, reasons = Verdict.LISTED, applying + refusals
    elif beyond.any():
        verdict = Verdict.ROUNDING
        reasons = [f"entries that differ and are known to be unsteady in R: {beyond.sum()}"]
    else:
        verdict, reasons = Verdict.AGREES, refusals
    measured = int((~found.exempt).sum()), int(found.exempt.sum()), found.largest, field.tolerance
    return Finding(field.name, *measured, verdict, "; ".join(reasons)), rest


def _reach(scope: Any, field: Field, size: int) -> Bools:
    """The entries of ``field`` that a listed difference may change."""
    if not isinstance(scope, Mapping):
        return np.full(size, scope is None or field.name in scope)
    mask = np.ravel(scope.get(field.name, False))
    return mask if mask.size == size else np.zeros(size, bool)

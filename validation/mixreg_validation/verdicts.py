"""Fits one table here and in R, and tells the four verdicts apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from mixreg import Case, Field, RTwin
from mixreg.arrays import Bools
from mixreg.references import resolve
from mixreg_validation.comparison import Differences, estimator_for, r_arguments
from mixreg_validation.rounding import Reruns, Unexplained
from mixreg_validation.session import RSession
from mixreg_validation.trial import Trial, in_python, in_r, shared_fields

DEFAULT_TOLERANCE = 1e-9
"""The least tolerance without ``r_compat``, whose faster routes add up in another order."""


class Verdict(StrEnum):
    """From best to worst."""

    AGREES = "agrees"
    LISTED = "listed difference"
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
class Judgement:
    """One twin on one table."""

    twin: RTwin
    r_arguments: Mapping[str, Any]
    r: Trial
    trials: Mapping[str, Trial]
    """Our fits by mode: "r_compat" and "default", or "as given" if the method has no modes."""
    findings: Mapping[str, list[Finding]]

    @property
    def verdict(self) -> Verdict:
        return worst(each.verdict for found in self.findings.values() for each in found)

    def reasons(self, only: Verdict | None = None) -> list[str]:
        """A line for each distinct reason, with the fields that it concerns."""
        fields: dict[tuple[str, Verdict, str], list[str]] = {}
        for mode, findings in self.findings.items():
            for each in findings:
                if each.reason and only in (None, each.verdict):
                    fields.setdefault((mode, each.verdict, each.reason), []).append(each.field)
        return [
            f"{verdict} ({mode}: {', '.join(names)}): {reason}"
            for (mode, verdict, reason), names in fields.items()
        ]


def judge(twin: RTwin, case: Case, r: RSession) -> Judgement:
    """Compare R with the fit under ``r_compat``, and with the fit as ``case`` asks for it."""
    strict, asked = estimator_for(twin, case), estimator_for(twin, case, r_compat=False)
    estimators = {"r_compat" if "r_compat" in strict.get_params() else "as given": strict}
    if not asked.get_params().get("r_compat", True):
        estimators["default"] = asked
    trials = {mode: in_python(twin, case, each) for mode, each in estimators.items()}
    fit = next((trial.fit for trial in trials.values() if trial.fit is not None), None)
    arguments = r_arguments(twin, case, fit)
    theirs = in_r(twin, arguments, r)
    reruns = Reruns(twin, case, strict, arguments, r)
    findings = {}
    for mode, estimator in estimators.items():
        scale = _Scale(twin, estimator, DEFAULT_TOLERANCE * (mode == "default"))
        findings[mode] = scale.settled(trials[mode], theirs, reruns)
    return Judgement(twin, arguments, theirs, trials, findings)


@dataclass(frozen=True)
class _Scale:
    """Weighs the fits of one estimator against R's."""

    twin: RTwin
    estimator: Any
    least_tolerance: float

    def settled(self, ours: Trial, theirs: Trial, reruns: Reruns) -> list[Finding]:
        findings, unexplained = self._weigh(ours, theirs)
        evidence = reruns.evidence(unexplained, theirs, self._refit)
        return [
            replace(each, verdict=Verdict.ROUNDING, reason=evidence)
            if evidence and each.verdict is Verdict.MISMATCH
            else each
            for each in findings
        ]

    def _refit(self, case: Case, theirs: Trial) -> Unexplained:
        return self._weigh(in_python(self.twin, case, self.estimator), theirs)[1]

    def _weigh(self, ours: Trial, theirs: Trial) -> tuple[list[Finding], Unexplained]:
        listed = {}
        if self.twin.differences is not None and ours.fit is not None:
            listed = resolve(self.twin.differences)(ours.fit)
        findings, unexplained = [], {}
        for field in shared_fields(self.twin, ours, theirs):
            field = replace(field, tolerance=max(field.tolerance, self.least_tolerance))
            finding, rest = _finding(field, ours, theirs, listed)
            findings.append(finding)
            if finding.verdict is Verdict.MISMATCH:
                unexplained[field] = rest
        if all(each.verdict is Verdict.AGREES and not each.n_compared for each in findings):
            raise ValueError("the twin compared nothing")
        return findings, unexplained


def _finding(
    field: Field, ours: Trial, theirs: Trial, listed: Mapping[str, Any]
) -> tuple[Finding, Differences]:
    """The verdict before any rerun of R, and the differences that no listed reason covers."""
    found = ours.against(theirs, field)
    beyond = found.sizes > field.tolerance
    reaches = {words: _reach(scope, field, beyond.size) for words, scope in listed.items()}
    rest = ours.against(theirs, field, np.any([np.zeros_like(beyond), *reaches.values()], axis=0))
    sides = {"mixreg": ours.refusal, "R": theirs.refusal}
    refusals = [f'{side} refuses: "{words}"' for side, words in sides.items() if words is not None]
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

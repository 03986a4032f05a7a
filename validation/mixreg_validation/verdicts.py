"""Fits one table here and in R, and tells the four verdicts apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from mixreg import Case, Field, RTwin
from mixreg.arrays import Bools
from mixreg.references import resolve
from mixreg_validation.comparison import estimator_for, r_arguments
from mixreg_validation.rounding import Reruns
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
        findings = self._findings(ours, theirs)
        evidence = reruns.evidence(_differing(findings), ours, theirs, self._refit)
        return [
            replace(each, verdict=Verdict.ROUNDING, reason=evidence)
            if evidence and each.verdict is Verdict.MISMATCH
            else each
            for each in findings.values()
        ]

    def _refit(self, case: Case, theirs: Trial) -> tuple[Trial, list[Field]]:
        ours = in_python(self.twin, case, self.estimator)
        return ours, _differing(self._findings(ours, theirs))

    def _findings(self, ours: Trial, theirs: Trial) -> dict[Field, Finding]:
        listed = {}
        if self.twin.differences is not None and ours.fit is not None:
            listed = resolve(self.twin.differences)(ours.fit)
        fields = [
            replace(field, tolerance=max(field.tolerance, self.least_tolerance))
            for field in shared_fields(self.twin, ours, theirs)
        ]
        findings = {field: _finding(field, ours, theirs, listed) for field in fields}
        if all(
            each.verdict is Verdict.AGREES and not each.n_compared for each in findings.values()
        ):
            raise ValueError("the twin compared nothing")
        return findings


def _differing(findings: Mapping[Field, Finding]) -> list[Field]:
    return [field for field, each in findings.items() if each.verdict is Verdict.MISMATCH]


def _finding(field: Field, ours: Trial, theirs: Trial, listed: Mapping[str, Any]) -> Finding:
    found = ours.against(theirs, field)
    sides = {"mixreg": ours.refusal, "R": theirs.refusal}
    refusals = [f'{side} refuses: "{words}"' for side, words in sides.items() if words is not None]
    beyond = (found.sizes > field.tolerance) & ~found.exempt
    reaches = {words: beyond & _reach(scope, field, beyond.size) for words, scope in listed.items()}
    applying = [words for words, reach in reaches.items() if reach.any()]
    unexplained = beyond & ~np.any([np.zeros_like(beyond), *reaches.values()], axis=0)
    n_unsteady = int((found.sizes[found.exempt] > field.tolerance).sum())
    if unexplained.any():
        verdict, reasons = Verdict.MISMATCH, refusals or [found.remark]
    elif applying:
        verdict, reasons = Verdict.LISTED, applying + refusals
    elif n_unsteady:
        verdict = Verdict.ROUNDING
        reasons = [f"{n_unsteady} of the entries known beforehand to be unsteady in R differ"]
    else:
        verdict, reasons = Verdict.AGREES, refusals
    counts = int((~found.exempt).sum()), int(found.exempt.sum())
    return Finding(field.name, *counts, found.largest, field.tolerance, verdict, "; ".join(reasons))


def _reach(scope: Any, field: Field, size: int) -> Bools:
    """The entries of ``field`` that a listed difference may change."""
    if isinstance(scope, Mapping) and np.size(scope.get(field.name, ())) == size:
        return np.ravel(scope[field.name])
    return np.full(size, scope is None or (not isinstance(scope, Mapping) and field.name in scope))

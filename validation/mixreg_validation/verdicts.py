"""Fits one table here and in R, and tells the four verdicts apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from mixreg import Case, Field, RTwin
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
        differing = [field for field, each in findings.items() if each.verdict is Verdict.MISMATCH]
        evidence = reruns.explain(differing, ours, theirs, self._agrees_on)
        return [
            replace(each, verdict=Verdict.ROUNDING, reason=evidence[each.field])
            if each.field in evidence
            else each
            for each in findings.values()
        ]

    def _agrees_on(self, case: Case, theirs: Trial) -> bool:
        findings = self._findings(in_python(self.twin, case, self.estimator), theirs).values()
        return theirs.refusal is None and all(f.verdict is not Verdict.MISMATCH for f in findings)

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


def _finding(field: Field, ours: Trial, theirs: Trial, listed: Mapping[str, Any]) -> Finding:
    found = ours.against(theirs, field)
    sides = {"mixreg": ours.refusal, "R": theirs.refusal}
    refusals = [f'{side} refuses: "{words}"' for side, words in sides.items() if words is not None]
    applying = [words for words, names in listed.items() if names is None or field.name in names]
    n_unsteady = int((found.sizes[found.exempt] > field.tolerance).sum())
    if found.largest > field.tolerance and applying:
        verdict, reasons = Verdict.LISTED, applying + refusals
    elif found.largest > field.tolerance:
        verdict, reasons = Verdict.MISMATCH, refusals or [found.remark]
    elif n_unsteady:
        verdict = Verdict.ROUNDING
        reasons = [f"{n_unsteady} of the entries known beforehand to be unsteady in R differ"]
    else:
        verdict, reasons = Verdict.AGREES, refusals
    counts = int((~found.exempt).sum()), int(found.exempt.sum())
    return Finding(field.name, *counts, found.largest, field.tolerance, verdict, "; ".join(reasons))

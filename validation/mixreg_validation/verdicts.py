"""Fits one table here and in R, and reaches a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from mixreg import Case, RTwin
from mixreg_validation.findings import Finding, Scale, Verdict, worst
from mixreg_validation.rounding import Experiment
from mixreg_validation.session import RSession
from mixreg_validation.trial import (
    RCall,
    Trial,
    estimator_for,
    in_python,
    r_arguments,
    with_common_start,
)


@dataclass(frozen=True)
class Judgement:
    """One twin on one table."""

    twin: RTwin
    r: RCall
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


def judge(twin: RTwin, case: Case, r: RSession, strict: bool = False) -> Judgement:
    """Compare R with the fit under ``r_compat``, and with the fit as ``case`` asks for it.

    If ``strict``, only the first is made, and no experiment can blame rounding.
    """
    case = with_common_start(twin, case)
    both = (Scale(twin, estimator_for(twin, case, r_compat)) for r_compat in (True, strict))
    scales = {scale.mode: scale for scale in both}
    trials = {mode: in_python(twin, case, scale.estimator) for mode, scale in scales.items()}
    fit = next((trial.fit for trial in trials.values() if trial.fit is not None), None)
    theirs = RCall(twin, r_arguments(twin, case, fit), r)
    experiment, findings = Experiment(case, theirs), {}
    for mode, scale in scales.items():
        found = scale.weigh(trials[mode], theirs)
        findings[mode] = found.findings if strict else experiment.settled(scale, found)
    return Judgement(twin, theirs, trials, findings)

"""Runs a twin's own cases, on which nothing is excused but exempt entries."""

from dataclasses import replace

import numpy as np

from mixreg import Case, RTwin, datasets, registry
from mixreg.references import resolve
from mixreg_validation.findings import Finding, Verdict
from mixreg_validation.session import RSession
from mixreg_validation.trial import OUTCOME
from mixreg_validation.verdicts import judge


def check_twin(twin: RTwin, r: RSession) -> list[tuple[str, list[Finding]]]:
    """Each case's name and findings. An error or a refusal is a mismatch, and the run goes on."""
    try:
        cases = cases_of(twin)
    except Exception as error:
        return [("(its cases)", _failure(error))]
    return [(case.name, _check_case(replace(twin, differences=None), case, r)) for case in cases]


def cases_of(twin: RTwin) -> list[Case]:
    """The twin's own cases, or iris."""
    if twin.cases is not None:
        if not (cases := list(resolve(twin.cases)())):
            raise ValueError("the twin compared nothing")
        return cases
    iris = datasets.load("iris")
    labels = {"y": iris["Species"]} if registry.methods[twin.method].kind == "classifier" else {}
    return [Case("iris", iris.drop(columns="Species"), {}, labels)]


def _check_case(twin: RTwin, case: Case, r: RSession) -> list[Finding]:
    try:
        [findings] = judge(twin, case, r, strict=True).findings.values()
    except Exception as error:
        return _failure(error)
    if findings[0].field == OUTCOME.name:
        return [replace(findings[0], verdict=Verdict.MISMATCH)]
    return findings


def _failure(error: Exception) -> list[Finding]:
    reason = f"{type(error).__name__}: {error}"
    return [Finding(OUTCOME.name, 0, 0, np.inf, 0.0, Verdict.MISMATCH, reason)]

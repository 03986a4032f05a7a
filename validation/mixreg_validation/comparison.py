"""Runs a twin's cases here and in R, and measures the differences."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from mixreg import Case, Field, RTwin, datasets, registry
from mixreg.arrays import Bools, Floats
from mixreg.inputs import as_frame
from mixreg.references import resolve
from mixreg_validation.session import RSession


@dataclass(frozen=True)
class Comparison:
    """One field of one case."""

    twin: str
    case: str
    field: str
    difference: float
    tolerance: float
    n_compared: int = 0
    n_exempt: int = 0
    """Entries that were not compared, because rounding decides them in R itself."""
    remark: str = ""

    @property
    def agrees(self) -> bool:
        return self.difference <= self.tolerance


@dataclass(frozen=True)
class Differences:
    """How far each entry of a field is from R's."""

    sizes: Floats
    exempt: Bools
    remark: str = ""

    @property
    def largest(self) -> float:
        return float(self.sizes[~self.exempt].max(initial=0.0))


@contextmanager
def sessions_for(
    twins: Iterable[RTwin], time_limit: float | None = None
) -> Iterator[dict[tuple[str, ...], RSession]]:
    """An R for each set of packages. All start first, so that a missing one is reported at once."""
    with ExitStack() as stack:
        needs = dict.fromkeys(twin.packages for twin in twins)
        yield {each: stack.enter_context(RSession(each, time_limit)) for each in needs}


def validate(twins: Iterable[RTwin]) -> Iterator[tuple[RSession, list[Comparison]]]:
    """Yield each twin's comparisons as they are ready, with the R that made them."""
    twins = list(twins)
    with sessions_for(twins) as sessions:
        for twin in twins:
            r = sessions[twin.packages]
            yield r, check_twin(twin, r)


def check_twin(twin: RTwin, r: RSession) -> list[Comparison]:
    """Compare every case. An error on either side is a disagreement, not the end of the run."""

    def failure(case_name: str, error: Exception) -> Comparison:
        remark = f"{type(error).__name__}: {error}"
        return Comparison(twin.name, case_name, "error", np.inf, 0.0, remark=remark)

    try:
        cases = cases_of(twin)
    except Exception as error:
        return [failure("(its cases)", error)]
    comparisons: list[Comparison] = []
    for case in cases:
        try:
            comparisons += check_case(twin, case, r)
        except Exception as error:
            comparisons.append(failure(case.name, error))
    if all(each.agrees and not each.n_compared for each in comparisons):
        comparisons.append(failure("(its cases)", ValueError("the twin compared nothing")))
    return comparisons


def cases_of(twin: RTwin) -> list[Case]:
    """The twin's own cases, or iris."""
    if twin.cases is not None:
        return list(resolve(twin.cases)())
    iris = datasets.load("iris")
    labels = {"y": iris["Species"]} if registry.methods[twin.method].kind == "classifier" else {}
    return [Case("iris", iris.drop(columns="Species"), {}, labels)]


def check_case(twin: RTwin, case: Case, r: RSession) -> list[Comparison]:
    """Fit one case on both sides."""
    # Some cases are cut short on purpose, and their warnings say nothing about agreement.
    with warnings.catch_warnings(action="ignore"):
        fit = estimator_for(twin, case).fit(case.data, **case.fit_arguments)
        theirs = r.run(r_body(twin), **r_arguments(twin, case, fit))
        return compare_fields(twin, case, fit, theirs)


def estimator_for(twin: RTwin, case: Case, r_compat: bool = True) -> Any:
    """The unfitted estimator, by default in R's mode if it has one."""
    estimator = resolve(registry.methods[twin.method].estimator)(**{**twin.options, **case.options})
    if r_compat and "r_compat" in estimator.get_params():
        estimator.set_params(r_compat=True)
    return estimator


def r_body(twin: RTwin) -> str:
    """The twin's code, after the seeding that it may rely on."""
    return f"if (is.numeric(options$random_state)) set.seed(options$random_state)\n{twin.r_code}"


def r_arguments(twin: RTwin, case: Case, fit: Any) -> dict[str, Any]:
    """``data`` and ``options`` for `r_body`. ``fit`` is None if the estimator refused the case."""
    respelt = resolve(twin.r_options)(fit) if twin.r_options and fit is not None else {}
    settings = estimator_for(twin, case).get_params(deep=False)
    return {"data": as_frame(case.data), "options": {**settings, **case.fit_arguments, **respelt}}


def field_values(twin: RTwin, fit: Any) -> Mapping[str, Any]:
    """Our side of the comparison."""
    if twin.extract is None:
        return {field.name: getattr(fit, f"{field.name}_") for field in twin.fields}
    values = resolve(twin.extract)(fit)
    return {field.name: values[field.name] for field in twin.fields}


def compare_fields(
    twin: RTwin, case: Case, fit: Any, theirs: Mapping[str, Any]
) -> list[Comparison]:
    """Measure a fitted estimator against R's values."""
    ours = field_values(twin, fit)
    comparisons = []
    for field in twin.fields:
        found = differences(field, ours[field.name], theirs.get(field.name))
        counts = int((~found.exempt).sum()), int(found.exempt.sum())
        measured = found.largest, field.tolerance, *counts, found.remark
        comparisons.append(Comparison(twin.name, case.name, field.name, *measured))
    return comparisons


def differences(field: Field, ours: Any, theirs: Any, excused: Any = False) -> Differences:
    """abs(ours − R's) / max(floor, abs(R's)) for each entry: infinite if that has no meaning.

    Masked entries are exempt, and so are those in the mask ``excused``.
    """
    if ours is None:
        return Differences(np.zeros(0), np.zeros(0, bool))
    exempt = np.ma.getmaskarray(ours if np.ma.isMaskedArray(ours) else np.asarray(ours)).ravel()
    if theirs is None or np.squeeze(np.asarray(ours)).shape != np.squeeze(theirs).shape:
        there = "nothing" if theirs is None else np.shape(theirs)
        remark = f"shape {np.shape(ours)} here, {there} in R"
        return Differences(np.full(1, np.inf), np.full(1, np.all(excused)), remark)
    ours, theirs, exempt = np.asarray(ours).ravel(), np.ravel(theirs), exempt | excused
    gaps, r_gaps = pd.isna(ours), pd.isna(theirs)
    sizes = np.where(gaps == r_gaps, 0.0, np.inf)
    unequal = ~gaps & ~r_gaps
    unequal[unequal] = ours[unequal] != theirs[unequal]
    sizes[unequal] = np.inf
    if unequal.any() and "string" not in (infer_dtype(ours), infer_dtype(theirs)):
        mine, r = (np.where(gaps | r_gaps, 0, side).astype(np.float64) for side in (ours, theirs))
        finite = np.isfinite(r)
        floor = field.floor or min(1.0, np.abs(r[finite]).max(initial=0.0)) or 1.0
        unequal &= finite
        sizes[unequal] = np.abs(mine[unequal] - r[unequal]) / np.maximum(floor, np.abs(r[unequal]))
    counted = np.where(exempt, 0.0, sizes)
    if not (counted > field.tolerance).any():
        return Differences(sizes, exempt)
    worst = counted.argmax()
    place = f"entry {worst + 1}: " * (len(sizes) > 1)
    return Differences(sizes, exempt, f"{place}{ours[worst]} here, {theirs[worst]} in R")

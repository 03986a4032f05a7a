"""Runs a twin's cases here and in R, and measures the differences."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, RTwin, datasets, registry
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


def validate(twins: Iterable[RTwin]) -> Iterator[tuple[RSession, list[Comparison]]]:
    """Yield each twin's comparisons as they are ready, with the R that made them."""
    twins = list(twins)
    with ExitStack() as stack:
        # Every R starts first, so that a missing one is reported at once.
        needs = dict.fromkeys(twin.packages for twin in twins)
        sessions = {packages: stack.enter_context(RSession(packages)) for packages in needs}
        for twin in twins:
            r = sessions[twin.packages]
            yield r, check_twin(twin, r)


def check_twin(twin: RTwin, r: RSession) -> list[Comparison]:
    """Compare every case. An error on either side is a disagreement, not the end of the run."""
    comparisons: list[Comparison] = []
    case_name = "(its cases)"
    try:
        for case in cases_of(twin):
            case_name = case.name
            comparisons += check_case(twin, case, r)
        if not any(each.n_compared for each in comparisons):
            raise ValueError("the twin compared nothing")
    except Exception as error:
        remark = f"{type(error).__name__}: {error}"
        comparisons.append(Comparison(twin.name, case_name, "error", np.inf, 0.0, remark=remark))
    return comparisons


def cases_of(twin: RTwin) -> list[Case]:
    """The twin's own cases, or iris."""
    if twin.cases is None:
        return [Case("iris", datasets.load("iris").drop(columns="Species"))]
    return list(resolve(twin.cases)())


def check_case(twin: RTwin, case: Case, r: RSession) -> list[Comparison]:
    """Fit one case on both sides."""
    estimator = estimator_for(twin, case)
    options = {**estimator.get_params(deep=False), **case.fit_arguments}
    theirs = r.run(r_body(twin), data=as_frame(case.data), options=options)
    return compare_fields(twin, case, estimator.fit(case.data, **case.fit_arguments), theirs)


def estimator_for(twin: RTwin, case: Case) -> Any:
    """The unfitted estimator, in R's mode if it has one."""
    estimator = resolve(registry.methods[twin.method].estimator)(**{**twin.options, **case.options})
    if "r_compat" in estimator.get_params():
        estimator.set_params(r_compat=True)
    return estimator


def r_body(twin: RTwin) -> str:
    """The twin's code, after the seeding that it may rely on."""
    return f"if (is.numeric(options$random_state)) set.seed(options$random_state)\n{twin.r_code}"


def compare_fields(
    twin: RTwin, case: Case, fit: Any, theirs: Mapping[str, Any]
) -> list[Comparison]:
    """Measure a fitted estimator against R's values."""
    if twin.extract is None:
        ours = {field.name: getattr(fit, f"{field.name}_") for field in twin.fields}
    else:
        ours = resolve(twin.extract)(fit)
    comparisons = []
    for field in twin.fields:
        mine = ours[field.name]
        exempt = np.ma.getmaskarray(mine if np.ma.isMaskedArray(mine) else np.asarray(mine))
        difference, remark = largest_difference(np.asarray(mine), theirs[field.name], exempt)
        counts = int((~exempt).sum()), int(exempt.sum())
        comparisons.append(
            Comparison(
                twin.name, case.name, field.name, difference, field.tolerance, *counts, remark
            )
        )
    return comparisons


def largest_difference(ours: Any, theirs: Any, exempt: Any) -> tuple[float, str]:
    """max abs(ours − R's) / max(1, abs(R's)), and a remark if that is infinite."""
    theirs = np.asarray(theirs)
    if exempt.size and exempt.all():
        return 0.0, ""
    if ours.squeeze().shape != theirs.squeeze().shape:
        return np.inf, f"shape {ours.shape} here, {theirs.shape} in R"
    ours, theirs = (side.ravel()[~exempt.ravel()] for side in (ours, theirs))
    if (pd.isna(ours) != pd.isna(theirs)).any():
        return np.inf, "missing values in different places"
    unequal = ~pd.isna(ours) & (ours != theirs)
    ours, theirs = ours[unequal], theirs[unequal]
    if not unequal.any():
        return 0.0, ""
    if isinstance(theirs[0], str) or isinstance(ours[0], str) or np.isinf(theirs).any():
        return np.inf, f"{ours[0]} here, {theirs[0]} in R"
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    return float((np.abs(ours - theirs) / np.maximum(1, np.abs(theirs))).max()), ""

"""One side of a comparison: what mixreg, or R, made of one table."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sklearn.base import clone

from mixreg import Case, Estimator, Field, InputError, RTwin, registry
from mixreg.data.inputs import as_frame
from mixreg.references import resolve
from mixreg_validation.differences import differences
from mixreg_validation.installs import RError
from mixreg_validation.session import RSession, RStopped

OUTCOME = Field("outcome")
"""Whether there is a result at all: the only field when one side refuses the table."""
SEED = 1
"""The seed of both sides, if the estimator has none."""
REPEATS = 3
_SEEDING = (
    'set.seed(options$random_state, kind = "Mersenne-Twister", normal.kind = "Inversion",\n'
    '         sample.kind = "Rejection")'
)


@dataclass(frozen=True)
class Trial:
    """The fields' values, or the words of a refusal."""

    values: Mapping[str, Any]
    seconds: float | None = None
    refusal: str | None = None
    fit: Any = None


def estimator_for(twin: RTwin, case: Case, r_compat: bool = True) -> Any:
    """The unfitted and seeded estimator, by default in R's mode if it has one."""
    estimator = resolve(registry.methods[twin.method].estimator)(**{**twin.options, **case.options})
    settings = estimator.get_params()
    if r_compat and "r_compat" in settings:
        estimator.set_params(r_compat=True)
    if settings.get("random_state", SEED) is None:
        estimator.set_params(random_state=SEED)
    return estimator


def with_common_start(twin: RTwin, case: Case) -> Case:
    """The case with the settings that start both sides from one partition, if the twin has such."""
    fit = twin.start and in_python(twin, case, estimator_for(twin, case, r_compat=False)).fit
    if twin.start is None or fit is None:
        return case
    return replace(case, options={**case.options, **resolve(twin.start)(fit)})


def in_python(twin: RTwin, case: Case, estimator: Any) -> Trial:
    """Fit a copy of ``estimator``. The time includes working out the fields, as R's does."""
    # Other estimators refuse bad input with Python's own error.
    refusals = InputError if isinstance(estimator, Estimator) else ValueError
    start = time.perf_counter()
    # Some cases are cut short on purpose, and their warnings say nothing about agreement.
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = clone(estimator).fit(case.data, **case.fit_arguments)
        except refusals as error:
            return Trial({OUTCOME.name: "refused"}, refusal=str(error))
        values = field_values(twin, fit)
    return Trial({**values, OUTCOME.name: "fitted"}, time.perf_counter() - start, fit=fit)


def field_values(twin: RTwin, fit: Any) -> dict[str, Any]:
    """From the twin's ``extract``, or else the fitted attributes of those names."""
    if twin.extract is None:
        return {field.name: getattr(fit, f"{field.name}_") for field in twin.fields}
    extracted = resolve(twin.extract)(fit)
    return {field.name: extracted[field.name] for field in twin.fields}


def r_body(twin: RTwin) -> str:
    """The twin's code, after the seeding that it may rely on."""
    return f"{_SEEDING}\n{twin.r_code}"


def r_arguments(twin: RTwin, case: Case, fit: Any) -> dict[str, Any]:
    """``data`` and ``options`` for `r_body`. ``fit`` is None if the estimator refused the case."""
    respelt = resolve(twin.r_options)(fit) if twin.r_options and fit is not None else {}
    settings = estimator_for(twin, case).get_params(deep=False)
    # R's seeds are the same 32 bits, with a sign.
    settings["random_state"] = (int(settings.get("random_state", SEED)) + 2**31) % 2**32 - 2**31
    return {"data": as_frame(case.data), "options": {**settings, **case.fit_arguments, **respelt}}


class RCall:
    """One run of the twin's code."""

    def __init__(self, twin: RTwin, arguments: Mapping[str, Any], r: RSession) -> None:
        self.twin, self.arguments, self._r = twin, arguments, r
        try:
            values = r.run(r_body(twin), **arguments)
            self.trial = Trial({**values, OUTCOME.name: "fitted"}, r.seconds)
        except RStopped:
            raise
        except RError as error:
            self.trial = Trial({OUTCOME.name: "refused"}, refusal=" ".join(str(error).split()))
        # This shows a seed taken from the clock, even when two results coincide.
        self._next_draw = float(r.run("runif(1)")[0])

    def again(self, **changes: Any) -> "RCall":
        """Another run, with other ``data`` or ``options`` if they are given."""
        return RCall(self.twin, {**self.arguments, **changes}, self._r)

    @cached_property
    def repeats(self) -> bool:
        """Whether R gives this very result, and leaves its generator so, time after time."""
        return all(self._equals(self.again()) for _ in range(REPEATS))

    def _equals(self, other: "RCall") -> bool:
        first, second = self.trial.values, other.trial.values
        return self._next_draw == other._next_draw and not any(
            differences(field, first.get(field.name), second.get(field.name)).largest
            for field in (OUTCOME, *self.twin.fields)
        )

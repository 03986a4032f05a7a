"""One side of a comparison: what mixreg, or R, made of one table."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from mixreg import Case, Estimator, Field, InputError, RTwin
from mixreg_validation.comparison import Differences, differences, field_values, r_body
from mixreg_validation.installs import RError
from mixreg_validation.session import RSession, RStopped

OUTCOME = Field("outcome")
"""Whether there is a result at all: the only field when one side refuses the table."""


@dataclass(frozen=True)
class Trial:
    """The fields' values, or the words of a refusal."""

    values: Mapping[str, Any]
    seconds: float | None = None
    refusal: str | None = None
    fit: Any = None

    def against(self, other: "Trial", field: Field, excused: Any = False) -> Differences:
        """The differences in one field, with ``other`` in R's place."""
        return differences(
            field, self.values.get(field.name), other.values.get(field.name), excused
        )


def in_python(twin: RTwin, case: Case, estimator: Any) -> Trial:
    """Fit a copy of ``estimator``. The time includes working out the fields, as R's does."""
    # Other estimators refuse bad input with Python's own error.
    refusals = InputError if isinstance(estimator, Estimator) else ValueError
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = clone(estimator).fit(case.data, **case.fit_arguments)
        except refusals as error:
            return Trial({OUTCOME.name: "refused"}, refusal=str(error))
        values = {**field_values(twin, fit), OUTCOME.name: "fitted"}
    return Trial(values, time.perf_counter() - start, fit=fit)


def in_r(twin: RTwin, arguments: Mapping[str, Any], r: RSession) -> Trial:
    """Run the twin's code."""
    try:
        values = r.run(r_body(twin), **arguments)
    except RStopped:
        raise
    except RError as error:
        return Trial({OUTCOME.name: "refused"}, refusal=" ".join(str(error).split()))
    return Trial({**values, OUTCOME.name: "fitted"}, r.seconds)


def shared_fields(twin: RTwin, ours: Trial, theirs: Trial) -> tuple[Field, ...]:
    """What can be compared."""
    return twin.fields if ours.refusal is None and theirs.refusal is None else (OUTCOME,)

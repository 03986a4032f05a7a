"""The check can fail: a small fault in any field of any built-in twin is a mismatch."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pytest

from mixreg import registry
from mixreg.references import resolve
from mixreg_validation import campaign
from mixreg_validation.session import RSession
from mixreg_validation.trial import field_values
from mixreg_validation.verdicts import judge

pytestmark = pytest.mark.r


class Remembering(RSession):
    """R's side is the same for every fault, so each call is made once."""

    def __init__(self, packages):
        super().__init__(packages)
        self.answers, self.last = {}, None

    def run(self, code, **arguments):
        self.last = key = joblib.hash((code, arguments or self.last))
        if key not in self.answers:
            self.answers[key] = super().run(code, **arguments)
        return self.answers[key]


@pytest.fixture(scope="module")
def r_with():
    with ExitStack() as stack:
        yield cache(lambda packages: stack.enter_context(Remembering(packages)))


def usable(value):
    """The places of a field's entries that are compared, and are no gaps."""
    if value is None:
        return []
    flat = np.asarray(value).ravel()
    masked = np.ma.getmaskarray(value).ravel() if np.ma.isMaskedArray(value) else False
    return np.flatnonzero(~(masked | (flat != flat)))


def corrupted(value, field):
    """One entry is off: by 1 if it is whole, or else by ten tolerances and at least 1e-8."""
    places = usable(value)
    if not len(places):
        return value
    wrong = value.copy() if np.ma.isMaskedArray(value) else np.array(value)
    place = np.unravel_index(places[len(places) // 2], wrong.shape)
    if wrong.dtype.kind == "f":
        wrong[place] += 10 * max(field.tolerance, 1e-9) * max(1.0, abs(wrong[place]))
    elif wrong.dtype.kind in "OU":
        wrong[place] = "?"
    else:
        wrong[place] = ~wrong[place] if wrong.dtype == bool else wrong[place] + 1
    return wrong


def with_fault(twin, field, where=lambda fit: True):
    def extract(fit):
        values = field_values(twin, fit)
        return values | ({field.name: corrupted(values[field.name], field)} if where(fit) else {})

    return replace(twin, extract=extract)


def sound_cases(twin, ties, r, **options):
    """Random cases that both sides fit alike, with the verdict on the honest twin."""
    for number in range(1, 40):
        case = campaign.random_case(twin, 1, number, ties)
        case = replace(case, options={**case.options, **options})
        honest = judge(twin, case, r)
        assert honest.verdict != "mismatch", honest.reasons()
        if honest.r.trial.refusal is None and honest.verdict != "decided by rounding":
            yield case, honest


@pytest.mark.parametrize("ties", ["no ties", "1 to 5"])
@pytest.mark.parametrize("twin", list(registry.r_twins), ids=lambda twin: twin.name)
def test_a_fault_in_any_field_is_a_mismatch(r_with, twin, ties):
    r, untried = r_with(twin.packages), list(twin.fields)
    has_modes = "r_compat" in resolve(registry.methods[twin.method].estimator)().get_params()
    for case, honest in sound_cases(twin, ties, r, **({"r_compat": True} if has_modes else {})):
        [ours] = honest.trials.values()
        for field in [each for each in untried if len(usable(ours.values.get(each.name)))]:
            [findings] = judge(with_fault(twin, field), case, r).findings.values()
            assert {each.field: each.verdict for each in findings}[field.name] == "mismatch", field
            untried.remove(field)
        if not untried:
            break
    assert untried == []


@pytest.mark.parametrize(
    ("name", "listed"),
    [("kmeans-hartigan-wong", {"n_iter", "converged"}), ("poLCA", {"start_logliks"})],
)
def test_other_starts_than_rs_excuse_no_fault_in_a_default_fit(r_with, name, listed):
    twin = registry.r_twins[name]
    r = r_with(twin.packages)
    case, honest = next(
        (case, honest)
        for case, honest in sound_cases(twin, "1 to 5", r, max_iter=None)
        if "stays there" in " ".join(honest.reasons())
    )
    for field in twin.fields:
        if field.name not in listed and len(usable(honest.trials["default"].values[field.name])):
            wrong = with_fault(twin, field, where=lambda fit: not fit.r_compat)
            assert judge(wrong, case, r).verdict == "mismatch", field

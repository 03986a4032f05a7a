"""From a table's columns to their families and codings, and to the blocks' data."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from mixreg import InputError, registry
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.data.determined import determined_columns
from mixreg.data.inputs import numeric_values
from mixreg.data.sampling import sample_rows
from mixreg.mixture.choosing import Settings
from mixreg.mixture.estimators.measurement import Measurement
from mixreg.mixture.estimators.weights import counted
from mixreg.mixture.families import coding_of
from mixreg.mixture.product import Block, Table
from mixreg.settings import whole_number
from mixreg_families import automatic
from mixreg_families.plan import AUTO, Plan
from mixreg_families.suitable import suitable_families

_BINOMIAL = ("binomial", "zero-inflated-binomial")
_ROWS_FOR_TOTALS = 2000


def as_counts(weights: Floats, sampling_weights: bool | None, frame: pd.DataFrame) -> Floats:
    """The weights as the likelihood will count them."""
    try:
        return counted(weights, sampling_weights, frame)[0]
    except InputError:  # They look like a survey's. Without a design, `fit` refuses them.
        return counted(weights, True, frame)[0]


def varying(frame: pd.DataFrame, used: Bools, plan: Plan) -> list[Any]:
    """The columns with two values in the ``used`` rows. The first rows settle it, as a rule."""
    names = []
    for name, column in frame.items():
        if column.dtype == object and any(name in each for each in plan.joint):
            numeric_values(column.to_frame(), allow_gaps=True)
        rows = used & _present(column)
        if any(len(column.array[:end][rows[:end]].unique()) > 1 for end in (100, None)):
            names.append(name)
    return names


def totals(frame: pd.DataFrame, used: Bools, plan: Plan) -> list[Any]:
    """A total of other numbers, or the last of some shares, would call for further classes."""
    amounts = [
        name
        for name, family in plan.families.items()
        if family not in ("categorical", "ordinal") and frame[name].dtype.kind in "iuf"
    ]
    rows = np.flatnonzero(used)[sample_rows(int(used.sum()), _ROWS_FOR_TOTALS)]
    values = frame[amounts].iloc[rows].to_numpy(np.float64, na_value=np.nan)
    return [amounts[j] for j in determined_columns(np.where(np.isinf(values), np.nan, values))]


def measure(
    frame: pd.DataFrame,
    weights: Floats,
    plan: Plan,
    *,
    trials: Any,
    df: float | None,
    settings: Settings,
    start: Floats | None,
) -> Measurement:
    """Settle what ``plan`` leaves open. ``start`` is classes x rows of memberships, if any."""
    columns, used = dict(frame.items()), weights > 0

    @cache
    def coding(name: Any, family: str) -> Any:
        found = coding_of(registry.families[family], columns[name], used)
        given = _trials_of(name, trials) if family in _BINOMIAL else None
        return found if given is None else whole_number("trials", given)

    def codings(plan: Plan) -> dict[Any, Any]:
        return {name: coding(name, family) for name, family in plan.families.items()}

    def build(plan: Plan) -> list[Block]:
        return plan.blocks(codings(plan), df)

    def trial_on(places: Ints) -> automatic.Trial:
        own = rows[places]
        return automatic.Trial(frame.iloc[own], weights[own], options, joint, build)

    options = {
        name: suitable_families(columns[name], weights) if family == AUTO else [family]
        for name, family in plan.families.items()
    }
    joint, bics = plan.joint, dict[Any, dict[str, float]]()
    plan = Plan({name: own[0] for name, own in options.items()}, joint)
    if any(len(own) > 1 for own in options.values()):
        # All rows are coded first, so that an error names the cell's place in the whole table.
        rows = np.flatnonzero(used & ~coded(build(plan), frame, False).empty)
        start = None if start is None else start[:, rows]
        plan, bics = automatic.choose(trial_on, len(rows), settings.counts, settings.seed, start)
    return Measurement(*plan, codings(plan), _choices(plan.families, bics))


def guessed_trials(measurement: Measurement, trials: Any) -> list[str]:
    """A note for each binomial column whose number of trials was not given."""
    return [
        f"The number of trials of {name!r} was taken to be its largest value, "
        f"{measurement.codings[name]}. Set trials if it is more."
        for name, family in measurement.families.items()
        if family in _BINOMIAL and _trials_of(name, trials) is None
    ]


def coded(blocks: list[Block], frame: pd.DataFrame, strict: bool) -> Table:
    """The rows, with weights of 1 and no covariates."""
    data = tuple(block.prepare(frame, strict) for block in blocks)
    observed = np.array([_present(frame[name]) for each in blocks for name in each.codings]).T
    return Table(np.ones(len(frame)), np.empty((len(frame), 0)), data, observed)


def _present(column: pd.Series) -> Bools:
    if column.dtype.kind in "biuf":
        return np.asarray(pd.notna(column.array))
    return variables.present(column.to_frame())


def _trials_of(name: Any, trials: Any) -> Any:
    return trials.get(name) if isinstance(trials, Mapping) else trials


def _choices(families: dict[Any, str], bics: dict[Any, dict[str, float]]) -> pd.DataFrame:
    """For each column that had a choice, its family's lead in BIC over the best of the others."""
    rows = {}
    for name, own in bics.items():
        others = {family: bic for family, bic in own.items() if family != families[name]}
        rival = min(others, key=others.__getitem__)
        lead = others[rival] - own[families[name]]
        rows[str(name)] = families[name], rival, lead if np.isfinite(lead) else np.nan
    table = pd.DataFrame([*rows.values()], [*rows], ["family", "next best", "lead in BIC"])
    return table.rename_axis("variable")

"""Seeded random tables and settings, for any twin."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mixreg import Case, RTwin, registry
from mixreg.arrays import Floats
from mixreg.references import resolve
from mixreg_validation.findings import Verdict
from mixreg_validation.session import RSession, RTooSlow
from mixreg_validation.trial import estimator_for
from mixreg_validation.verdicts import judge

TIME_LIMIT = 10.0
"""Seconds for one call to R. Most take well under one, but mclust's inner loops can crawl."""
_TIES = ("no ties", "no ties", "one decimal", "1 to 5", "repeated rows")
_UNITS = ("units of 1", "units of 1", "small units", "large units", "mixed units", "offset")


@dataclass(frozen=True)
class Result:
    """How one random case ended."""

    case: Case
    verdict: Verdict | None
    """None if R did not finish."""
    reasons: list[str]
    refused: bool = False
    """Whether R refused the table, so that no numbers were compared."""


def run(twin: RTwin, n_cases: int, seed: int, r: RSession) -> Iterator[Result]:
    """Judge the first ``n_cases``. An error on either side is a mismatch, and the run goes on."""
    for number in range(1, n_cases + 1):
        case = Case(f"case {number}", None)
        try:
            case = random_case(twin, seed, number)
            judgement = judge(twin, case, r)
        except RTooSlow as error:
            yield Result(case, None, [str(error)])
        except Exception as error:
            yield Result(case, Verdict.MISMATCH, [f"{type(error).__name__}: {error}"])
        else:
            verdict, refused = judgement.verdict, judgement.r.trial.refusal is not None
            yield Result(case, verdict, judgement.reasons(verdict), refused)


def random_case(twin: RTwin, seed: int, number: int, ties: str | None = None) -> Case:
    """The case depends on these alone, and not on which other twins are run."""
    generator = np.random.default_rng([seed, zlib.crc32(twin.name.encode()), number])
    method = registry.methods[twin.method]
    n_groups, d = int(generator.integers(2, 5)), int(generator.integers(1, 7))
    least = d + 4 if method.kind == "classifier" else 2
    groups = np.repeat(np.arange(n_groups), generator.integers(least, 30, n_groups))
    generator.shuffle(groups)
    centres = generator.normal(0, generator.choice([0.5, 2, 4]), (n_groups, d))
    mixing = np.eye(d) + generator.normal(0, 0.3, (n_groups, d, d))
    noise = generator.normal(size=(len(groups), d))
    values = centres[groups] + np.einsum("ijk,ik->ij", mixing[groups], noise)
    drawn, units = generator.choice(_TIES), generator.choice(_UNITS)
    ties = ties or drawn
    values = _in_units(_with_ties(values, ties, generator), units, generator)
    table = pd.DataFrame(values, columns=[f"x{j + 1}" for j in range(d)])
    labels = pd.Series([f"class {g + 1}" for g in groups])
    arguments = {"y": labels} if method.kind == "classifier" else {}
    case = Case(f"case {number} ({ties}, {units})", table, {}, arguments)
    options = {}
    if "random_state" in estimator_for(twin, case).get_params():
        options["random_state"] = int(generator.integers(1, 10_000))
    if twin.vary is None and method.kind == "clusterer" and method.k_parameter:
        options[method.k_parameter] = n_groups
    free = {name: value for name, value in options.items() if name not in twin.options}
    case = Case(case.name, table, free, arguments)
    return case if twin.vary is None else resolve(twin.vary)(case, generator)


def _with_ties(values: Floats, kind: str, generator: np.random.Generator) -> Floats:
    if kind == "one decimal":
        return values.round(1)
    if kind == "1 to 5":
        return np.asarray((3 + 1.3 * (values - values.mean(0)) / values.std(0)).round().clip(1, 5))
    if kind == "repeated rows":
        copies, originals = generator.integers(len(values), size=(2, 1 + len(values) // 6))
        values[copies] = values[originals]
    return values


def _in_units(values: Floats, kind: str, generator: np.random.Generator) -> Floats:
    if kind == "offset":
        return values + 10.0 ** generator.integers(2, 5)
    powers = {
        "small units": generator.integers(-6, -1),
        "large units": generator.integers(2, 7),
        "mixed units": generator.integers(-1, 3, values.shape[1]),
    }
    return np.asarray(values * 10.0 ** powers.get(kind, 0))

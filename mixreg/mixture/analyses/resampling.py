"""Tests and intervals that come from refitting a mixture."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import special

from mixreg.arrays import Floats
from mixreg.compute.dask_tasks import map_tasks
from mixreg.compute.progress import progress_bar
from mixreg.errors import InputError
from mixreg.inference.bootstrap import LikelihoodRatioTest, bootstrap_lrt
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.rrandom import RRandom

KINDS = ("nonparametric", "weighted", "parametric", "jackknife")
MOST_JACKKNIFE_ROWS = 20_000
_MOST_TRIES_PER_REPLICATE = 11
_VALUES_AT_ONCE = 2**22


class Refittable(Protocol):
    """What resampling asks of a model. Tables go by the batch, in any form that `refit` takes."""

    @property
    def n_classes(self) -> int: ...

    @property
    def weights(self) -> Floats: ...

    @property
    def batch(self) -> int: ...

    def reported(self, point: Any) -> Floats:
        """The estimates that people see."""

    def simulate(self, point: Any, generator: np.random.Generator, count: int) -> Any:
        """``count`` tables from the model, with the size, gaps and covariates of its rows."""

    def reweighted(self, weights: Floats) -> Any:
        """The model's rows, under each row of ``weights``."""

    def refit(self, starts: Any, tables: Any, max_iter: int) -> tuple[Floats, Floats]:
        """For each table, the best log-likelihood from ``starts``, or NaN; and its `reported`."""


class Fit(NamedTuple):
    """A model at its maximum."""

    model: Refittable
    point: Any
    loglik: float
    more_starts: Callable[[np.random.Generator, int], Any] | None = None
    """Draws up to that many more starts for a replicate of the bootstrap test."""
    as_in_r: bool = False
    """Keep a replicate whose likelihood ends below the smaller model's, which it contains."""


@dataclass(frozen=True)
class Effort:
    """How refits are run."""

    n_replicates: int
    max_iter: int
    stream: RRandom
    n_jobs: int | None


def likelihood_ratio_test(null: Fit, larger: Fit, effort: Effort) -> LikelihoodRatioTest:
    """Simulates from the null fit. The null starts at the truth; the larger needs many starts."""
    batch, max_iter = larger.model.batch, effort.max_iter

    def replicate(generator: np.random.Generator) -> tuple[Floats, Floats]:
        tables, logliks = null.model.simulate(null.point, generator, batch), []
        for (model, point, _, more, _), n_random in ((null, 1), (larger, 19)):
            starts = [point, *(more(generator, n_random) if more else ())]
            logliks.append(model.refit(starts, tables, max_iter)[0])
        return logliks[0], logliks[1] if larger.as_in_r else np.maximum(*logliks)

    return bootstrap_lrt(
        null.loglik,
        larger.loglik,
        replicate,
        effort.n_replicates,
        batch=batch,
        random_state=effort.stream,
        n_jobs=effort.n_jobs,
        label=f"Bootstrap test of {null.model.n_classes} against {larger.model.n_classes} classes",
    )


def sequential_test(fits: Iterable[Fit], level: float, effort: Effort) -> pd.DataFrame:
    """Test each fit against that with one more class, until a p-value is above ``level``."""
    if not 0 <= level <= 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.05, not {level!r}.")
    tests = {}
    for null, larger in pairwise(fits):
        if larger.model.n_classes == (k := null.model.n_classes) + 1:
            test = likelihood_ratio_test(null, larger, effort)
            tests[f"{k} against {k + 1}"] = test.statistic, test.p_value, test.replicates
            if test.p_value > level:
                break
    if not tests:
        raise InputError("The model has no fits with G and G + 1 components to compare.")
    return pd.DataFrame(tests.values(), list(tests), ["statistic", "p", "replicates"])


@dataclass(frozen=True)
class Resampled:
    """The estimates, and their values in each replicate."""

    kind: str
    estimates: pd.Series
    replicates: pd.DataFrame
    """A row for each replicate, and a column for each estimate."""
    copies: Floats
    """How many of the table's rows each jackknife replicate stands for; otherwise ones."""
    n_failed: int

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Standard errors, with percentile intervals; for the jackknife, normal ones."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, not {level!r}.")
        values, tails, count = self.replicates.to_numpy(), (1 - level) / 2, self.copies.sum()
        centre = np.average(values, axis=0, weights=self.copies)
        errors = np.sqrt(self.copies @ (values - centre) ** 2 / (count - 1))
        if self.kind == "jackknife":
            errors *= (count - 1) / np.sqrt(count)
            lower, upper = centre + np.outer([1, -1], special.ndtri(tails) * errors)
        else:
            lower, upper = np.quantile(values, [tails, 1 - tails], axis=0)
        columns = {"estimate": self.estimates, "se": errors, "lower": lower, "upper": upper}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        heading = f"{len(self.replicates)} {self.kind} replicates ({self.n_failed} more failed)"
        return f"{heading}, 95% intervals\n{self.table().to_string()}"


def resample(
    fit: Fit, kind: str, labels: pd.Index, effort: Effort, survey: Survey | None = None
) -> Resampled:
    """Each replicate starts from the fit, so the classes keep their numbers.

    In a ``survey`` a row carries its weight with it, and sampling units are drawn whole.
    """
    sampling_weights = survey is not None
    if (in_units := survey is not None and survey.units is not None) and kind != "nonparametric":
        raise InputError("With strata or psu, use the nonparametric kind, which draws whole units.")
    model, stream, n = fit.model, effort.stream, len(fit.model.weights)
    copies, carried = (np.ones(n), model.weights) if sampling_weights else (model.weights, 1.0)
    if kind == "parametric" and sampling_weights:
        raise InputError("The parametric kind cannot simulate sampling weights. Use another.")
    if kind in ("nonparametric", "jackknife") and (copies % 1).any():
        raise InputError(f'The {kind} kind needs whole weights. Use kind="weighted".')
    if kind == "jackknife" and n > MOST_JACKKNIFE_ROWS:
        raise InputError(
            "The jackknife refits once for each row, and takes at most "
            f"{MOST_JACKKNIFE_ROWS:,}. Use the nonparametric bootstrap."
        )
    count = n if kind == "jackknife" else effort.n_replicates
    require_memory(64 * count * len(labels), "Resampling", "Use fewer replicates.")

    def tables(first: int, size: int) -> Any:
        if kind == "parametric":
            return model.simulate(fit.point, stream.generator(), size)
        if survey is not None and in_units:
            return model.reweighted(survey.resampled(stream.generator(), size))
        return model.reweighted(_weights(copies, kind, first, size, stream) * carried)

    def refit(drawn: Any) -> tuple[Floats, Floats]:
        return model.refit([fit.point], drawn, max_iter)

    parts: list[tuple[Floats, Floats]] = []
    n_tried, n_fitted, batch, max_iter = 0, 0, model.batch, effort.max_iter
    at_once = 4 + _VALUES_AT_ONCE // int(copies.sum() * len(labels) ** 0.5)
    with progress_bar("Resampling", count) as report:
        # Draws are made in order, and a failed bootstrap replicate is drawn again, as in R.
        while (wanted := count - (n_tried if kind == "jackknife" else n_fitted)) > 0:
            if n_tried > _MOST_TRIES_PER_REPLICATE * count:
                break
            end = n_tried + min(wanted, at_once)
            drawn = [tables(first, min(batch, end - first)) for first in range(n_tried, end, batch)]
            parts += map_tasks(refit, drawn, effort.n_jobs)
            n_tried, n_fitted = end, sum(int(np.isfinite(part[0]).sum()) for part in parts)
            report(n_fitted)
    if n_fitted < (2 if kind == "jackknife" else count):
        raise InputError("Nearly every replicate has no fit. Use a simpler model, or a prior.")
    logliks, values = map(np.concatenate, zip(*parts, strict=True))
    fitted = np.isfinite(logliks)
    return Resampled(
        kind,
        pd.Series(model.reported(fit.point), labels),
        pd.DataFrame(values[fitted], columns=labels),
        copies[fitted] if kind == "jackknife" else np.ones(count),
        n_tried - n_fitted,
    )


def _weights(copies: Floats, kind: str, first: int, count: int, stream: RRandom) -> Floats:
    """Replicates x rows, for ``count`` replicates from number ``first``."""
    n, total = len(copies), copies.sum()
    if kind == "jackknife":
        return copies - np.eye(count, n, first)
    if kind == "weighted":
        drawn = stream.generator().gamma(copies, size=(count, n))
        return np.asarray(drawn * (total / drawn.sum(axis=1, keepdims=True)))
    picks = stream.sample(int(total), count * int(total), replace=True) - 1
    if (copies != 1).any():
        picks = np.searchsorted(copies.cumsum(), picks, side="right")
    cells = picks.reshape(count, -1) + n * np.arange(count)[:, None]
    return np.bincount(cells.ravel(), minlength=count * n).reshape(count, n).astype(np.float64)

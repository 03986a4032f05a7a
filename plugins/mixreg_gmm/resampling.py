"""Standard errors and intervals for a mixture's parameters, by refitting it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from mixreg import CovarianceModel, InputError, RRandom
from mixreg.arrays import Floats
from mixreg.limits import require_memory
from mixreg.progress import progress_bar
from mixreg.spreading import map_tasks
from mixreg_gmm.problem import Problem
from mixreg_gmm.replicates import Refits, batch_size, refit_each
from mixreg_gmm.simulation import simulated_like
from mixreg_gmm.state import Mixture

KINDS = ("nonparametric", "weighted", "parametric", "jackknife")
MOST_JACKKNIFE_ROWS = 20_000
_MOST_TRIES_PER_REPLICATE = 11
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Resampled:
    """The estimates, and their values in each replicate."""

    kind: str
    estimates: pd.Series
    replicates: pd.DataFrame
    """A row for each replicate. The columns are indexed by (parameter, cluster, variables)."""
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
            lower, upper = (
                centre + special.ndtri(tails) * errors,
                centre - special.ndtri(tails) * errors,
            )
        else:
            lower, upper = np.quantile(values, [tails, 1 - tails], axis=0)
        columns = {"estimate": self.estimates, "se": errors, "lower": lower, "upper": upper}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        heading = f"{len(self.replicates)} {self.kind} replicates ({self.n_failed} more failed)"
        return f"{heading}, 95% intervals\n{self.table().to_string()}"


def refits(
    problem: Problem,
    model: CovarianceModel,
    mixture: Mixture,
    kind: str,
    n_replicates: int,
    stream: RRandom,
) -> tuple[Refits, Floats, int]:
    """The replicates' parameters, what each counts for, and the number that failed.

    Each runs EM from the fitted posteriors, so the components keep their numbers.
    """
    control, n = replace(problem.control, n_jobs=1), len(problem.values)
    model, batch = problem.maximiser(model, len(mixture.means)), batch_size(n, mixture)
    weights = np.ones(n) if problem.weights is None else problem.weights
    if kind in ("nonparametric", "jackknife") and (weights % 1).any():
        raise InputError(f'The {kind} kind needs whole weights. Use kind="weighted".')
    if kind == "jackknife" and n > MOST_JACKKNIFE_ROWS:
        raise InputError(
            "The jackknife refits once for each row, and takes at most "
            f"{MOST_JACKKNIFE_ROWS:,}. Use the nonparametric bootstrap."
        )
    count = n if kind == "jackknife" else n_replicates
    require_memory(64 * count * mixture.covariances.size, "Resampling", "Use fewer replicates.")

    def fit(tables: tuple[Floats, Floats]) -> Refits:
        return refit_each(model, mixture, control, *tables)

    parts: list[Refits] = []
    n_tried = n_fitted = 0
    with progress_bar("Resampling", count) as report:
        # Draws are made in order, and a failed bootstrap replicate is drawn again, as in R.
        while (wanted := count - (n_tried if kind == "jackknife" else n_fitted)) > 0:
            if n_tried > _MOST_TRIES_PER_REPLICATE * count:
                break
            end = n_tried + min(wanted, 4 + _VALUES_AT_ONCE // int(problem.n * problem.d))
            numbers = [
                range(first, min(first + batch, end)) for first in range(n_tried, end, batch)
            ]
            drawn = [_draw(problem, weights, mixture, kind, each, stream) for each in numbers]
            parts += map_tasks(fit, drawn, problem.control.n_jobs)
            n_tried, n_fitted = end, sum(np.isfinite(part.logliks).sum() for part in parts)
            report(n_fitted)
    if n_fitted < (2 if kind == "jackknife" else count):
        raise InputError("Nearly every replicate has no fit. Use a simpler model, or a prior.")
    fitted = np.isfinite(np.concatenate([part.logliks for part in parts]))
    kept = Refits(*(np.concatenate(stacks)[fitted] for stacks in zip(*parts, strict=True)))
    return kept, weights[fitted] if kind == "jackknife" else np.ones(count), int(n_tried - n_fitted)


def _draw(
    problem: Problem, weights: Floats, mixture: Mixture, kind: str, numbers: range, stream: RRandom
) -> tuple[Floats, Floats]:
    """The tables and weights of some replicates, as `refit_each` takes them."""
    count, n = len(numbers), len(weights)
    if kind == "parametric":
        return simulated_like(problem, mixture, count, stream.generator())
    if kind == "jackknife":
        drawn = weights - np.eye(count, n, numbers[0])
    elif kind == "weighted":
        drawn = stream.generator().gamma(weights, size=(count, n))
        drawn *= problem.n / drawn.sum(axis=1, keepdims=True)
    else:
        picks = stream.sample(int(problem.n), count * int(problem.n), replace=True) - 1
        if problem.weights is not None:
            picks = np.searchsorted(weights.cumsum(), picks, side="right")
        cells = picks.reshape(count, -1) + n * np.arange(count)[:, None]
        drawn = np.bincount(cells.ravel(), minlength=count * n).reshape(count, n).astype(np.float64)
    return problem.values[None], drawn


def parameter_table(
    fit: Mixture, refitted: Refits, names: list[str], centre: Floats | None, scale: Floats | None
) -> pd.DataFrame:
    """A row of parameters, in the data's units, for the fit and then for each replicate."""
    g, d, width = fit.covariances.shape
    first, second = np.triu_indices(d) if width == d else np.diag_indices(d)
    proportions, means, covariances = (
        np.concatenate([own[None], stack]) for own, stack in zip(fit, refitted[1:], strict=False)
    )
    proportions, covariances = proportions[:, :g], covariances[:, :, first, second % width]
    if centre is not None and scale is not None:
        means, covariances = means * scale + centre, covariances * scale[first] * scale[second]
    pairs = [
        ("variance", names[a]) if a == b else ("covariance", f"{names[a]}, {names[b]}")
        for a, b in zip(first, second, strict=True)
    ]
    numbers = range(1, g + 1)
    labels = [
        *(("proportion", k, "") for k in numbers),
        *(("mean", k, name) for k in numbers for name in names),
        *((what, k, which) for k in numbers for what, which in pairs),
    ]
    blocks = [block.reshape(len(means), -1) for block in (proportions, means, covariances)]
    columns = pd.MultiIndex.from_tuples(labels, names=["parameter", "cluster", "variables"])
    return pd.DataFrame(np.hstack(blocks), columns=columns)

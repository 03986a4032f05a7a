"""Whether clusters come back when the rows are drawn again (Hennig 2007)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.assessment import citations
from mixreg.assessment.estimators import (
    as_chosen,
    clusters_of,
    copy_of,
    fitted_numbers,
    numbers_of,
    takes_distances,
)
from mixreg.assessment.indices import contingency
from mixreg.base import Estimator
from mixreg.compute.parallel import map_threads
from mixreg.data.inputs import as_frame
from mixreg.errors import InputError
from mixreg.mixture.estimators.fitted import FittedClasses
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import repeats
from mixreg.summary import Summary

STABLE = 0.75
DISSOLVED = 0.5


def stability(
    estimator: Any,
    X: Any,
    *,
    n_resamples: int = 100,
    random_state: Seed = 1,
    n_jobs: int | None = None,
    **fit_arguments: Any,
) -> pd.DataFrame:
    """Each cluster's mean Jaccard similarity to its best match in bootstrap samples of ``X``.

    Above 0.75 a cluster is stable. ``dissolved`` is the share of samples in which the similarity
    is at most 0.5. A fitted ``estimator`` must have been fitted to ``X``; any other is copied and
    fitted. The number of clusters, the model and the row weights stay those of that fit.
    """
    frame = as_frame(X)
    samples = bootstrap_samples(len(frame), n_resamples, random_state)
    fit = estimator
    if not any(name.endswith("_") for name in vars(estimator)):
        fit = copy_of(estimator)
        fit.fit(frame, **fit_arguments)
    else:
        fit_arguments = _as_fitted(fit, fit_arguments)
    numbers, template = numbers_of(clusters_of(fit, frame)), as_chosen(fit)

    def refit(rows: Bools) -> Ints:
        part = frame.loc[rows, rows] if takes_distances(fit) else frame.loc[rows]
        arguments = {name: _rows_of(value, rows) for name, value in fit_arguments.items()}
        return fitted_numbers(copy_of(template), part, **arguments)

    scores = pd.DataFrame(similarities(numbers, refit, samples, n_jobs, "Bootstrap"))
    if scores.isna().all(axis=None):
        raise InputError("No bootstrap sample could be fitted. Use fewer clusters or more rows.")
    table = pd.DataFrame(
        {
            "jaccard": scores.mean(),
            "dissolved": (scores <= DISSOLVED).sum() / scores.count(),
            "samples": scores.count(),
        }
    )
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="cluster"))


def stability_summary(table: pd.DataFrame, n_resamples: int) -> Summary:
    """The result of `stability` in words."""
    shaky = [f"cluster {number}" for number in table.index[~(table["jaccard"] >= STABLE)]]
    verdict = f"these are not stable: {', '.join(shaky)}" if shaky else "every cluster is stable"
    return Summary(
        "Stability",
        f"When the rows are resampled, {verdict}.",
        tables={f"Bootstrap stability (stable from {STABLE})": table},
        methods=f"Stability was each cluster's mean Jaccard similarity to its best match in "
        f"{n_resamples} bootstrap samples (Hennig 2007).",
        references=[citations.STABILITY],
    )


def bootstrap_samples(n_rows: int, n_resamples: int, random_state: Seed) -> list[Bools]:
    """Which rows each sample holds. A row counts once: copies would look like a tight cluster."""
    stream = random_stream(random_state)
    return [
        np.bincount(stream.sample(n_rows, replace=True) - 1, minlength=n_rows) > 0
        for _ in range(repeats("n_resamples", n_resamples))
    ]


def similarities(
    numbers: Ints,
    refit: Callable[[Bools], Ints],
    samples: Sequence[Bools],
    n_jobs: int | None,
    progress: str | None = None,
) -> Floats:
    """`best_jaccard` for each sample, with gaps where the sample cannot be fitted."""

    def score(rows: Bools) -> Floats:
        try:
            return best_jaccard(numbers, rows, refit(rows))
        except ValueError:
            return np.full(numbers.max(), np.nan)

    return np.array(map_threads(score, samples, n_jobs, progress))


def best_jaccard(numbers: Ints, rows: Bools, again: Ints) -> Floats:
    """max over new clusters D of |C ∩ D| / |C ∪ D|, for each cluster C that has any of ``rows``."""
    shared = contingency(numbers[rows], again)
    sizes = shared.sum(axis=1, keepdims=True)
    ratios = shared / np.maximum(1, sizes + shared.sum(axis=0) - shared)
    best = np.full(numbers.max() + 1, np.nan)
    best[: len(shared)] = np.where(sizes[:, 0], ratios[:, 1:].max(axis=1, initial=0), np.nan)
    return best[1:]


def _as_fitted(fit: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments with which to repeat a fit. It remembers its weights, but no covariates."""
    if isinstance(fit, FittedClasses) and fit.covariate_levels_ and "covariates" not in arguments:
        raise InputError("The fit used covariates. Give them again: stability(..., covariates=).")
    weights = fit.training_weights() if isinstance(fit, Estimator) else None
    return arguments if weights is None else {"sample_weight": weights, **arguments}


def _rows_of(value: Any, rows: Bools) -> Any:
    if np.shape(value)[:1] != rows.shape:
        return value  # The names of columns.
    return value.loc[rows] if hasattr(value, "loc") else np.asarray(value)[rows]

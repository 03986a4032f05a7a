"""The analyses of a fitted `Mclust` that go back to its rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mixreg import CovarianceModel, InputError
from mixreg.arrays import Floats
from mixreg.inference import ThreeStep, criteria_row, criteria_table
from mixreg.mixture.analyses import groups, lmr, related, resampling
from mixreg.mixture.em import NoFit
from mixreg.mixture.estimators import roles, summaries
from mixreg_gmm import choices
from mixreg_gmm.analyses.errors import Supplemented
from mixreg_gmm.analyses.groups import GaussianRefits
from mixreg_gmm.em import mixture_of, refit
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.model import Gaussians, Tables
from mixreg_gmm.starts import neighbours
from mixreg_gmm.state import Parameters
from mixreg_gmm.training import rebuilt

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust

_POLISHING_STEPS = 500
COVARIATES = "Covariates: log-odds against cluster 1 (ML)"
OUTCOMES = "Outcomes by cluster (BCH)"


def best_with(fit: "Mclust", g: int) -> Parameters:
    """The best fit with g components, with the parameters that its labels come from."""
    best = fit.best_by_count_[g]
    parameters = best["proportions"], best["means"], best["covariances"]
    return mixture_of(*parameters, fit.noise_volume_ or np.inf)


def model_of(fit: "Mclust", covariance: CovarianceModel | None = None, g: int = 0) -> Gaussians:
    """The chosen model on the training rows, or else another with g components."""
    problem, g = rebuilt(fit), g or fit.n_components_
    if not g:
        raise InputError("The fit is noise alone, so it has no parameters to estimate.")
    covariance = problem.maximiser(covariance or fit.covariance_model(), g)
    units = () if fit.scale_ is None or fit.center_ is None else (fit.center_, fit.scale_)
    return Gaussians(problem.rows, covariance, g, problem.control, *units)


def posteriors(fit: "Mclust", g: int, rows: Strips | None = None) -> Floats:
    """n x g under `best_with`, and a column for any noise; by default of every training row."""
    rows = Strips(fit.training_values()) if rows is None else rows
    found = rows.evaluate(best_with(fit, g), fit.n_jobs).posteriors
    return found[:, : g + (fit.noise_weight_ is not None)]


def criteria(fit: "Mclust", counts: Any) -> pd.DataFrame:
    """Those of the best model for each of ``counts``."""
    rows, table = rebuilt(fit).rows, {}
    for g in counts:
        best, z = fit.best_by_count_[g], posteriors(fit, g, rows)
        row = criteria_row(
            best["loglik"], best["n_parameters"], z, rows.weights, higher_is_better=True
        )
        table[g] = {"model": best["model"], **row}
    return criteria_table(table)


def linearised(fit: "Mclust") -> Supplemented | None:
    """The chosen model, near its maximum."""
    model, survey = model_of(fit), fit._survey().used() if fit.sampling_weights_ else None
    return Supplemented.whole(model, _polished(model, best_with(fit, fit.n_components_)), survey)


def _polished(model: Gaussians, point: Parameters) -> Parameters:
    """The maximum, which R's rule stops short of."""
    tight = replace(model.control, tol=min(model.control.tol, 1e-10), max_iter=_POLISHING_STEPS)
    with suppress(NoFit):
        point = refit(model.covariance, model.rows, point, tight).mixture
    return point


def _search(fit: "Mclust", covariance: CovarianceModel, most: int) -> "Mclust":
    """An estimator like ``fit``, for one covariance model with 1 to ``most`` components."""
    init = fit.init if isinstance(fit.init, str) else "SVD"
    search: Mclust = clone(fit).set_params(n_components=range(1, most + 1), models=covariance.name)
    search.set_params(init=init, bootstrap=0, lmr=False, sampling_weights=False)
    return search


def bootstrap_fits(fit: "Mclust", covariance: CovarianceModel) -> Iterator[resampling.Fit]:
    """In a replicate, each runs EM from its fitted parameters, as in R. By default it also starts
    from a split of the one before, which the replicate was drawn from."""
    nested = _search(fit, covariance, max(2, *fit.best_by_count_))
    nested.fit(fit.data_, sample_weight=fit.sample_weight_)
    for g, best in sorted(nested.best_by_count_.items()):
        model, point, splits = model_of(fit, covariance, g), best_with(nested, g), None
        if g - 1 in nested.best_by_count_ and not fit.r_compat:
            splits = partial(_split_at_random, best_with(nested, g - 1))
        yield resampling.Fit(model, point, best["loglik"], splits, fit.r_compat)


@dataclass(frozen=True)
class _Searched(Gaussians):
    """A replicate gets the whole search. With fewer starts than the data had, its ratios are too
    small, and a test rejects too often."""

    search: "Mclust" = field(kw_only=True)
    batch = 1

    def refit(self, starts: Any, tables: Tables, max_iter: int) -> tuple[Floats, Floats]:
        loglik = np.nan
        with suppress(InputError, KeyError):  # No model has a fit, or this one has none.
            loglik = clone(self.search).fit(tables[0][0]).best_by_count_[self.n_classes]["loglik"]
        return np.array([loglik]), np.empty((1, 0))


def nested_fits(fit: "Mclust") -> Iterator[lmr.Nested]:
    """In the chosen covariance model, up to one more component than was chosen."""
    covariance = choices.named(fit.model_name_)
    nested = _search(fit, covariance, fit.n_components_ + 1)
    nested.fit(fit.data_, sample_weight=fit.sample_weight_)
    for g, best in sorted(nested.best_by_count_.items()):
        search = _search(fit, covariance, g).set_params(standardize=False, n_jobs=1)
        model = _Searched(**vars(model_of(fit, covariance, g)), search=search)
        found = resampling.Fit(model, point := best_with(nested, g), best["loglik"])
        yield lmr.Nested(found, best["n_parameters"], partial(_with_scores, model, point))


def _with_scores(model: Gaussians, point: Parameters) -> Supplemented:
    if (near := Supplemented.whole(model, _polished(model, point), None, model.rows)) is None:
        raise InputError(f"The fit with {model.n_classes} components is too large, or no maximum.")
    return near


def _split_at_random(
    smaller: Parameters, generator: np.random.Generator, count: int
) -> list[Parameters]:
    """One start. A model that is the null of a test is asked for just one, and needs none."""
    k = int(generator.integers(len(smaller.means)))
    return [neighbours.split(smaller, k)] if count > 1 else []


def three_step(fit: "Mclust") -> ThreeStep:
    """On the rows that were fitted."""
    rows, g = Strips(fit.training_values()), fit.n_components_
    near = Supplemented.whole(model_of(fit), best_with(fit, g), None, rows)
    return ThreeStep(
        posteriors(fit, g, rows),
        index=fit.data_.index,
        survey=fit._survey(),
        first_step=None if near is None else lambda loadings: near.first_step(loadings.T),
    )


def asked_for(
    fit: "Mclust", covariates: Any, outcomes: Any, group: Any
) -> tuple[dict[str, Any], list[str]]:
    """The tables that ``fit`` was asked for, under the summary's titles; and notes on them."""
    tables: dict[str, Any] = {}
    related.forget(fit)
    if fit.bootstrap:
        tables["Criteria (higher is better)"] = fit.criteria_
        test = fit.bootstrap_test(fit.bootstrap)
        tables["Bootstrap likelihood-ratio test"] = test.drop(columns="replicates")
    extras = roles.tables_of(fit.data_.index, covariates=covariates, outcomes=outcomes, group=group)
    if not (extras or tables or fit.lmr):
        return {}, []
    groups.among_covariates(extras)
    for role in extras.keys() - {"group"}:
        fit._refuse_codes(extras[role])
    notes = related.test_classes(fit)
    notes += related.relate(fit, extras.get("covariates"), extras.get("outcomes"))
    if group is not None:
        refits = GaussianRefits(fit, model_of(fit), best_with(fit, fit.n_components_))
        notes += groups.compare(fit, refits, roles.one_column(extras, "group"))
    if fit.n_components_ > 1:
        tables[summaries.AVERAGE_POSTERIORS] = fit.average_posteriors()
    if fit.coefficients_ is not None:
        tables |= {COVARIATES: fit.coefficients_, f"{COVARIATES}: Wald tests": fit.covariate_tests_}
    if fit.outcomes_ is not None:
        tables |= {OUTCOMES: fit.outcomes_, f"{OUTCOMES}: Wald tests": fit.outcome_tests_}
    return tables | related.further_tables(fit), notes

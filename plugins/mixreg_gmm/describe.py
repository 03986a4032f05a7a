"""A fitted mixture in words and tables."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import InputError, Summary, registry
from mixreg.data.determined import determined_columns
from mixreg.data.inputs import numeric_values
from mixreg.inference import citations
from mixreg.mixture.analyses import related
from mixreg.mixture.classes import MOST_IN_COVARIANCE
from mixreg.mixture.estimators import summaries
from mixreg.mixture.search import CLEAR_GAIN
from mixreg.words import counted
from mixreg_gmm.analyses.modes import Landscape
from mixreg_gmm.analyses.refitting import COVARIATES, OUTCOMES
from mixreg_gmm.citations import FRALEY_RAFTERY, MCLUST
from mixreg_gmm.em import r_refuses_step
from mixreg_gmm.further import BETTER_START
from mixreg_gmm.search import FAR_BEHIND, IDLE, Grid
from mixreg_gmm.state import ROTATING
from mixreg_gmm.training import n_starts

if TYPE_CHECKING:
    from mixreg_gmm.estimator import Mclust
    from mixreg_gmm.fitted import FittedMixture

_STARTS = {
    "svd": "model-based agglomeration of the scaled principal components",
    "vars": "model-based agglomeration of the variables",
    "kmeans": "k-means",
    "random": "random centres",
}
_RUNNERS_UP = 3
_VALLEY = 0.7  # A shallower dip between two summits is a ripple of the fit.
DETERMINED = "column {!r} is left out, since the others determine it"
_SHARED_MODES = (
    "The rows are numbered by component; ModalClust joins the components that share a mode. These "
    "may be groups that overlap, or describe the shape of one group, such as skew, heavy tails, "
    "counts or many zeros."
)
_OTHER_SHAPES = (
    " Mixture (mixreg fit mixture) chooses a distribution for each column, and does not take "
    "those for groups."
)
LONE_ROW = "EEE is fitted although a group has one row"


def differences_from_r(search: Grid) -> list[str]:
    """Which of the default's corrections touched the result, or the runners-up that it shows."""
    problem, winner = search.problem, search.winner
    if problem.scale is None or winner is None:
        return []
    fitted = [cell for cell in search.cells.values() if not cell.failure]
    leaders = sorted(fitted, key=lambda cell: -cell.criteria["BIC"])[:_RUNNERS_UP]
    fit = search.fits[g := winner.n_classes]
    ran_em = g > 1 or problem.noise is not None
    first_groups = search.starts[g][0].moments.sizes[:g] if fit.from_subset else None
    refused = {
        cell.failure
        for cell in search.cells.values()
        if cell.criteria.get("refused", -np.inf) > winner.criteria["BIC"]
    }
    reasons = {
        **dict.fromkeys(sorted(search.departures), True),
        "fits with a component that owns no row are refused": IDLE in refused,
        "rows with gaps are used": problem.rows.has_gaps,
        "VVE is run on to its maximum": any(
            registry.covariance_models[cell.name].exact and cell.n_classes > 1 for cell in leaders
        ),
        "fits that only describe rounded, two-valued or repeated data are refused": refused
        - {IDLE},
        "EM's stopping rule ignores the units": (
            ran_em and abs(fit.loglik) > 6 * problem.control.n_values
        ),
        "the start ignores two-valued columns": problem.scale.has_flags,
        "two-valued columns have the variance of their rounding added": fit.ridged,
        "the start draws in absurdly far values": problem.scale.limits is not None,
        LONE_ROW: first_groups is not None
        and r_refuses_step(fit.model, first_groups, problem.control),
        "the M-step judges on the data's own scale": ran_em and problem.scale.unit != 1,
        "the shared axes were found by plane rotations": fit.memory.counters[ROTATING],
        "the parameters are those that gave the labels, not one step ahead": fit.r_steps_ahead,
    }
    return [reason for reason, applies in reasons.items() if applies]


def describe_fit(fit: "Mclust", summary: Summary) -> Summary:
    """Add the mixture's own facts to a clusterer's summary."""
    g, criterion = fit.n_components_, fit.criterion.upper()
    table = fit.bic_table_ if criterion == "BIC" else fit.icl_table_
    summary.title = "Gaussian mixture"
    model = f"{fit.model_name_} ({fit.model_description_})" if g else "none"
    n_modes = len(set(Landscape(fit.mixture()).hills(_VALLEY, fit.n_observations_))) if g > 1 else g
    found = counted(g, "cluster" if n_modes == g else "component")
    found += "" if fit.noise_weight_ is None else " and noise"
    summary.headline = (
        f"Of {table.size} mixtures, {criterion} prefers {found} with covariance model {model}."
        if table.size > 1
        else f"A mixture of {found} with covariance model {model} was fitted."
    )
    if n_modes < g:
        most = f"at most {n_modes} separate clusters" if n_modes > 1 else "no separate clusters"
        summary.headline += f" They form {counted(n_modes, 'mode')}, so there are {most}."
        summary.notes.append(_SHARED_MODES + ("" if fit.r_compat else _OTHER_SHAPES))
    summary.facts |= {
        "Model": fit.model_name_,
        "Components": g,
        "Modes": n_modes,
        "Log-likelihood": fit.loglik_,
        "Parameters": fit.n_parameters_,
        "BIC (higher is better)": fit.bic_,
        "ICL (higher is better)": fit.icl_,
        "EM iterations": fit.n_iter_,
    }
    component_tables(fit, summary)
    if table.size > 1:
        summary.tables[f"Best models by {criterion}"] = _leaders(table, criterion)
    if g > 1 and ((fit.n_init or 1) > 1 or BETTER_START in fit.differences_):
        summary.tables["Maxima that the starts reached"] = fit.maxima_.set_axis(
            pd.RangeIndex(1, len(fit.maxima_) + 1)
        )
    summary.tables |= fit.analyses_
    summary.notes += fit.analysis_notes_
    summary.notes += _notes(fit, table)
    summary.methods = _methods(fit, table)
    summary.references += [FRALEY_RAFTERY, MCLUST]
    if fit.analyses_ or fit.lmr:
        _cite_analyses(fit, summary)
    summary.appendix |= related.appendix(fit)
    summary.methods += related.methods(fit)
    return summary


def component_tables(fit: "FittedMixture", summary: Summary) -> None:
    """Add the proportions, and the means in the data's units."""
    clusters = summary.tables["Clusters"]
    proportions = [fit.noise_weight_ or 0.0, *fit.weights_]
    clusters["proportion"] = [proportions[number] for number in clusters.index]
    if g := len(fit.weights_):
        numbers, means = pd.RangeIndex(1, g + 1, name="cluster"), fit.to_data_units(fit.means_).T
        summary.tables["Means"] = pd.DataFrame(means, fit.data_.columns, numbers)


def _leaders(table: pd.DataFrame, criterion: str) -> pd.DataFrame:
    cells = table.rename_axis(columns="model").stack().dropna().rename(criterion).reset_index()  # type: ignore[call-overload]
    best = cells.sort_values([criterion, "G", "model"], ascending=[False, True, True])
    best = best.head(_RUNNERS_UP)[["model", "G", criterion]]
    best["behind"] = best[criterion].max() - best[criterion]
    return pd.DataFrame(best.set_axis(pd.RangeIndex(1, len(best) + 1)))


def _notes(fit: "Mclust", table: pd.DataFrame) -> list[str]:
    notes = []
    if fit.n_incomplete_:
        notes.append(
            f"{fit.n_incomplete_} rows have gaps. "
            + (
                "As in R, the fit leaves them out; they are classified from what they hold."
                if fit.r_compat
                else "Their observed values are used, on the assumption of missing at random."
            )
        )
    if fit.sampling_weights_:
        notes.append("The weights are taken as sampling weights, and scaled to a mean of 1.")
    elif fit.sample_weight_ is not None:
        notes.append(f"The weights count as {fit.n_observations_:g} rows.")
    n_behind = list(fit.failures_.values()).count(FAR_BEHIND)
    if n_failed := len(fit.failures_) - n_behind:
        notes.append(f"{n_failed} of {table.size} mixtures have no fit; failures_ says why.")
    if n_behind:
        notes.append(f"{n_behind} of {table.size} mixtures were too far behind to be finished.")
    if n_failed and (found := determined_columns(numeric_values(fit.data_, allow_gaps=True))):
        notes.append(
            f"Column {str(fit.data_.columns[found[0]])!r} is a combination of others. That rules "
            "out the models with correlations, and the others then tend to need too many "
            "components. Drop it."
        )
    if not fit.converged_:
        notes.append(f"EM had not converged after {fit.n_iter_} iterations; raise max_iter.")
    if len(table) > 1 and fit.n_components_ == table.index[-1]:
        notes.append("The largest number of components tried was chosen; more may fit better.")
    if fit.differences_:
        notes.append(f"Unlike in R, {'; '.join(fit.differences_)}. r_compat gives R's result.")
    return notes


def _methods(fit: "Mclust", table: pd.DataFrame) -> str:
    counts, n_init = list(table.index), n_starts(fit)
    contiguous = len(counts) > 2 and np.ptp(counts) == len(counts) - 1
    tried = f"{counts[0]} to {counts[-1]}" if contiguous else ", ".join(map(str, counts))
    start = _STARTS[fit.init.lower()] if isinstance(fit.init, str) else "a given partition"
    if fit.data_.shape[1] == 1 and start.startswith("model"):
        start = "quantiles"
    models = f"{'models' if table.shape[1] > 1 else 'model'} {', '.join(table.columns)}"
    weights = "sampling" if fit.sampling_weights_ else "frequency"
    sentences = {
        f"Gaussian mixtures with {tried} components and the covariance "
        f"{models} were fitted by EM "
        f"(Fraley and Raftery 2002; Scrucca et al. 2016), starting from {start}.": True,
        f"The best of {n_init} starts was kept for each.": (n_init or 1) > 1,
        "Further starts were tried for the leading models, and kept only if they raised "
        f"{fit.criterion.upper()} by at least {CLEAR_GAIN:g}.": n_init is None and counts[-1] > 1,
        "The variables were standardised first.": fit.standardize,
        "A conjugate prior regularised the estimates.": fit.prior,
        "A uniform component absorbed outliers.": fit.noise_weight_ is not None,
        "The mixing proportions were held equal.": fit.equal_proportions,
        f"Rows carried {weights} weights.": fit.sample_weight_ is not None,
        "Incomplete rows were left out.": fit.n_incomplete_ and fit.r_compat,
        "Incomplete rows entered through the observed-data likelihood.": (
            fit.n_incomplete_ and not fit.r_compat
        ),
        f"The model with the highest {fit.criterion.upper()} was chosen.": table.size > 1,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _cite_analyses(fit: "Mclust", summary: Summary) -> None:
    if fit.bootstrap:
        summary.methods += (
            f" The number of components was tested with {fit.bootstrap:.0f} parametric bootstrap "
            "replicates of the likelihood ratio (McLachlan 1987)."
        )
        summary.references.append(citations.BOOTSTRAP_TEST)
    summaries.add_lmr(fit, summary)
    if summaries.AVERAGE_POSTERIORS in fit.analyses_ and fit.n_parameters_ <= MOST_IN_COVARIANCE:
        with suppress(InputError):
            summary.appendix[summaries.COVARIANCE] = fit.estimate_covariance()
    if COVARIATES in fit.analyses_:
        summary.methods += " Membership was regressed on covariates (three-step ML estimation)."
    if OUTCOMES in fit.analyses_:
        summary.methods += " Outcomes were compared between clusters (three-step BCH estimation)."
    if fit.analyses_.keys() & {COVARIATES, OUTCOMES}:
        summary.methods += f" {citations.THREE_STEP_METHOD}."
        summary.references += citations.THREE_STEP

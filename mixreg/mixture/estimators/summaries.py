"""What the summary and the methods paragraph of any `ClassMixture` say."""

import numpy as np
import pandas as pd

from mixreg.inference import citations
from mixreg.mixture.analyses import related
from mixreg.mixture.analyses.lmr import REPLICATES
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.estimators.base import BaseMixture
from mixreg.mixture.estimators.people import People
from mixreg.mixture.layout import intervals
from mixreg.summary import Summary
from mixreg.words import counted, joined

AVERAGE_POSTERIORS = "Average posteriors by assigned class"
COVARIANCE = "Covariance of the estimates"
_SCHWARZ = (
    "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics 6, 461-464."
)


def short(table: pd.DataFrame) -> pd.DataFrame:
    """Five significant digits, whatever the units. Criteria keep two decimals."""
    cut = table.map(lambda value: float(f"{value:.5g}") if isinstance(value, float) else value)
    return cut.assign(**{name: table[name].round(2) for name in ("loglik", "BIC") if name in table})


def found(fit: ClassMixture) -> str:
    """The start of a headline."""
    classes = counted(fit.n_components_, "latent class")
    return f"BIC chose {classes}" if len(fit.criteria_) > 1 else f"The model has {classes}"


def add_search(fit: ClassMixture, summary: Summary, unit: str, cells: str, errors: str) -> None:
    """The facts, the criteria, and what is said of starts, gaps, weights and standard errors."""
    n_continued = len(fit.start_logliks_)
    summary.facts |= {
        f"{unit.capitalize()} fitted, by weight": float(f"{fit.n_used_:.12g}"),
        "Classes": fit.n_components_,
        "Log-likelihood": fit.loglik_,
        "Parameters": fit.n_parameters_,
        "BIC (lower is better)": fit.bic_,
    }
    if fit.n_components_ > 1:
        summary.facts["Relative entropy"] = round(fit.entropy_, 4)
        summary.facts["Starts"] = fit.n_starts_
        summary.facts["Best maximum reached by"] = f"{fit.n_recurred_} of {n_continued} full runs"
    summary.tables["Number of classes (lower criteria are better)"] = fit.criteria_.round(
        dict.fromkeys(["loglik", "AIC", "BIC", "SABIC", "CAIC", "G2", "X2", "LR"], 2)
        | dict.fromkeys(["entropy", "smallest", "bootstrap_p"], 4)
    )
    summary.notes += fit.notes_
    if fit.n_recurred_ == 1 < n_continued:
        summary.notes.append("The best maximum was reached only once. Raise n_init to confirm it.")

    if fit.n_starts_ > 1:
        summary.methods += (
            f" Of {fit.n_starts_} random starts, {n_continued} were run to convergence, "
            f"and {fit.n_recurred_} of those reached the best log-likelihood."
        )
    if fit.n_incomplete_:
        summary.methods += (
            f" The {fit.n_incomplete_:,} {unit} with missing {cells} were kept, assuming that "
            f"{cells} are missing at random."
        )
    if len(tried := fit.criteria_.index) > 1:
        summary.methods += (
            f" Models with {joined(tried)} classes were compared "
            f"by BIC (Schwarz 1978), which chose {fit.n_components_}."
        )
        summary.references.append(_SCHWARZ)
    if fit.bootstrap:
        summary.methods += (
            " Each model was tested against one with a class fewer by the parametric bootstrap "
            f"likelihood-ratio test (McLachlan 1987), with {fit.bootstrap:.0f} replicates."
        )
        summary.references.append(citations.BOOTSTRAP_TEST)
    add_lmr(fit, summary)
    _add_precision(fit, summary)
    if fit.sampling_weights_ and not np.isin(fit.row_weights_, (0, 1)).all():
        summary.methods += " Sampling weights were scaled to a mean of 1."
    errors = "the sandwich estimator" if fit.sampling_weights_ else errors
    summary.methods += f" Standard errors come from {errors}."


def add_lmr(fit: BaseMixture, summary: Summary) -> None:
    """The Lo-Mendell-Rubin tests, if the fit has them."""
    if fit.lmr_tests_ is None:
        return
    summary.tables[f"Lo-Mendell-Rubin tests (p from {REPLICATES} simulations)"] = (
        fit.lmr_tests_.round(3)
    )
    scaled = ", divided by its design effect," if fit.sampling_weights_ else ""
    summary.methods += (
        " Each number of classes was tested against one fewer (Lo, Mendell and Rubin 2001). The "
        f"likelihood ratio{scaled} was referred to its distribution in {REPLICATES} samples "
        "simulated from the smaller model (McLachlan 1987), in place of the asymptotic one."
    )
    cited = [*summary.references, citations.LMR_TEST, citations.BOOTSTRAP_TEST]
    summary.references = [*dict.fromkeys(cited)]


def _add_precision(fit: ClassMixture, summary: Summary) -> None:
    """What goes back to the rows. Older model files lack the means."""
    if not fit.points_ or not np.isfinite(fit.parameter_errors_).any():
        return
    if fit.n_components_ > 1:
        summary.tables[AVERAGE_POSTERIORS] = fit.average_posteriors().round(4)
    if fit.free_covariance_ is not None:
        summary.appendix[COVARIANCE] = fit.estimate_covariance()


def add_shares(fit: ClassMixture, summary: Summary, people: People | None = None) -> None:
    """The headline, and the classes' sizes in place of the clusters'."""
    shares = ", ".join(f"{share:.0%}" for share in fit.weights_)
    assigned, unit = summary.tables.pop("Clusters")["rows"], "rows"
    if people is not None:
        summary.facts["People"], unit = len(people.names), "people"
        assigned = people.first_values(fit.clusters_.to_frame())["cluster"].value_counts(sort=False)
    summary.headline = f"{found(fit)}, with {shares} of the {unit}."
    table = intervals(fit.weights_, fit.weight_errors_, fit._class_numbers(), df=fit.survey_df_)
    summary.tables["Classes"] = table.rename(columns={"estimate": "share"}).round(4)
    summary.tables["Classes"][f"{unit} assigned"] = assigned.to_numpy()


def add_related(fit: ClassMixture, summary: Summary, law: str = "the normal distribution") -> None:
    """Covariates, outcomes, groups and design. One-step coefficients were referred to ``law``."""
    if fit.coefficients_ is not None and fit.covariate_tests_ is not None:
        in_model = fit.covariate_levels_ is not None
        how = "one-step" if in_model else f"three-step {fit.covariate_method.upper()}"
        summary.tables[f"Covariates: log-odds against class 1 ({how})"] = short(fit.coefficients_)
        summary.tables["Covariates: Wald tests"] = short(fit.covariate_tests_)
        summary.methods += f" Class membership was regressed on covariates ({how} estimation)."
        if in_model and fit.survey_df_ is None:
            summary.methods += f" Coefficients were referred to {law}."
    if fit.outcomes_ is not None and fit.outcome_tests_ is not None:
        how = f"three-step {fit.outcome_method.upper()}"
        summary.tables[f"Outcomes by class ({how})"] = short(fit.outcomes_)
        summary.tables["Outcomes: Wald tests of equality"] = short(fit.outcome_tests_)
        summary.methods += f" Outcomes were compared between classes ({how} estimation)."
    summary.tables |= {title: short(table) for title, table in related.further_tables(fit).items()}
    summary.appendix |= related.appendix(fit)
    summary.methods += related.methods(fit)
    if "three-step" in summary.methods:
        summary.methods += (
            f" {citations.THREE_STEP_METHOD}; their sandwich standard errors include the "
            "uncertainty of the first step."
        )
        summary.references += citations.THREE_STEP

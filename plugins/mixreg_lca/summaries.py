"""The summaries of both estimators, and the paragraphs for a methods section."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg.inference import citations
from mixreg.summary import Summary
from mixreg.words import counted, joined
from mixreg_lca.uncertainty import BOUNDARY, probability_intervals

if TYPE_CHECKING:
    from mixreg_lca.base import CategoricalMixture
    from mixreg_lca.latent_class import LatentClass
    from mixreg_lca.latent_transition import LatentTransition

RESIDUALS_SHOWN = 5
PATHS_SHOWN = 10

_GOODMAN = (
    "Goodman, L. A. (1974). Exploratory latent structure analysis using both identifiable and "
    "unidentifiable models. Biometrika 61, 215-231."
)
_POLCA = (
    "Linzer, D. A. and Lewis, J. B. (2011). poLCA: an R package for polytomous variable latent "
    "class analysis. Journal of Statistical Software 42(10), 1-29."
)
_COLLINS = (
    "Collins, L. M. and Lanza, S. T. (2010). Latent Class and Latent Transition Analysis. Wiley."
)
_SCHWARZ = (
    "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics 6, 461-464."
)


def of_classes(fit: "LatentClass", summary: Summary) -> Summary:
    """Complete the base summary of a latent class model."""
    summary.title = "Latent class analysis"
    shares = ", ".join(f"{share:.0%}" for share in fit.weights_)
    summary.headline = f"{_found(fit)}, with {shares} of the rows."
    summary.methods = f"A latent class model (Goodman 1974) was fitted to {len(fit.categories_)} "
    summary.methods += "categorical items by maximum likelihood"
    summary.methods += ", as in poLCA (Linzer and Lewis 2011)." if fit.r_compat else "."
    summary.references = [_GOODMAN, *[_POLCA] * fit.r_compat]
    assigned = summary.tables.pop("Clusters")["rows"].to_numpy()
    _add_shared(fit, summary, "rows")

    classes = pd.RangeIndex(1, fit.n_classes_ + 1, name="class")
    table = probability_intervals(fit.weights_, fit.weight_errors_, classes)
    summary.tables["Classes"] = table.rename(columns={"estimate": "share"}).round(4)
    summary.tables["Classes"]["rows assigned"] = assigned
    _add_items(fit, summary)
    if fit.coefficients_ is not None and fit.covariate_tests_ is not None:
        in_model = fit.covariate_levels_ is not None
        how = "one-step" if in_model else f"three-step {fit.covariate_method.upper()}"
        summary.tables[f"Covariates: log-odds against class 1 ({how})"] = _short(fit.coefficients_)
        summary.tables["Covariates: Wald tests"] = _short(fit.covariate_tests_)
        summary.methods += f" Class membership was regressed on covariates ({how} estimation)."
        if in_model:
            df = str(fit.criteria_.at[fit.n_classes_, "df"])
            student = f"Student's t on {df} degrees of freedom"
            law = student if fit.r_compat else "the normal distribution"
            summary.methods += f" Coefficients were referred to {law}."
    if fit.outcomes_ is not None and fit.outcome_tests_ is not None:
        how = f"three-step {fit.outcome_method.upper()}"
        summary.tables[f"Outcomes by class ({how})"] = _short(fit.outcomes_)
        summary.tables["Outcomes: Wald tests of equality"] = _short(fit.outcome_tests_)
        summary.methods += f" Outcomes were compared between classes ({how} estimation)."
    if "three-step" in summary.methods:
        summary.methods += (
            f" {citations.THREE_STEP_METHOD}; their sandwich standard errors include the "
            "uncertainty of the first step."
        )
        summary.references += citations.THREE_STEP
    if len(residuals := fit.bivariate_residuals()):
        title = "Largest bivariate residuals (well above 4 suggests local dependence)"
        summary.tables[title] = residuals.head(RESIDUALS_SHOWN).round(3)
    summary.uncut = list(summary.tables)
    if not fit.r_compat:
        gaps = "uses rows with gaps, " if fit.n_incomplete_ else ""
        if differences := gaps + "runs many starts and " * (fit.n_starts_ > 1):
            summary.notes.append(
                f"Unlike poLCA's default, this fit {differences}puts the largest class first; "
                "r_compat gives poLCA's result."
            )
    return summary


def of_transitions(fit: "LatentTransition", summary: Summary) -> Summary:
    """Complete the base summary of a latent transition model."""
    summary.title = "Latent transition analysis"
    n_waves, n_items = len(fit.waves_), len(fit.categories_)
    staying = np.einsum("tk,tkk->t", fit.prevalences_.to_numpy()[:-1], fit.transitions_).mean()
    summary.headline = (
        f"{_found(fit)} over {n_waves} waves of {counted(n_items, 'item')}. "
        f"From one wave to the next, {staying:.0%} of people stay in their class."
    )
    summary.methods = (
        f"A first-order latent transition model (Collins and Lanza 2010) was fitted to {n_waves} "
        "waves of categorical items by maximum likelihood, with item probabilities "
        f"{'equal' if fit.equal_items else 'free'} across waves and "
        f"{'one transition matrix' if fit.equal_transitions else 'a matrix for each transition'}."
    )
    summary.references = [_COLLINS]
    del summary.tables["Clusters"]
    summary.facts["Waves"] = ", ".join(map(str, fit.waves_))
    _add_shared(fit, summary, "people")
    summary.tables["Class shares at each wave"] = fit.prevalences_.round(4)
    summary.tables["Transition probabilities"] = fit.transition_intervals().round(4)
    _add_items(fit, summary)
    counts = fit.paths_.value_counts().head(PATHS_SHOWN)
    paths = pd.Index([" → ".join(map(str, path)) for path in counts.index], name="path")
    summary.tables["Commonest most likely paths"] = pd.DataFrame({"people": counts.array}, paths)
    summary.uncut = list(summary.tables)
    if not fit.equal_items:
        summary.notes.append("Item probabilities are free, so a class may change its meaning.")
    return summary


def step_names(fit: "LatentTransition") -> list[str]:
    """A name for each distinct transition matrix."""
    return ["each"] if fit.equal_transitions else [f"{a} → {b}" for a, b in pairwise(fit.waves_)]


def _short(table: pd.DataFrame) -> pd.DataFrame:
    """Five significant digits, whatever the units."""
    return table.map(lambda value: float(f"{value:.5g}") if isinstance(value, float) else value)


def _found(fit: "CategoricalMixture") -> str:
    classes = counted(fit.n_classes_, "latent class")
    return f"BIC chose {classes}" if len(fit.criteria_) > 1 else f"The model has {classes}"


def _add_shared(fit: "CategoricalMixture", summary: Summary, unit: str) -> None:
    """The facts, the criteria, and what is said of starts, gaps, weights and standard errors."""
    n_continued = len(fit.start_logliks_)
    summary.facts |= {
        f"{unit.capitalize()} fitted, by weight": float(f"{fit.n_used_:.12g}"),
        "Classes": fit.n_classes_,
        "Log-likelihood": fit.loglik_,
        "Parameters": fit.n_parameters_,
        "BIC (lower is better)": fit.bic_,
    }
    if fit.n_classes_ > 1:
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
            f" The {fit.n_incomplete_:,} {unit} with missing answers were kept, assuming that "
            "answers are missing at random."
        )
        summary.notes.append(f"G2 and X2 leave out the {fit.n_incomplete_:,} {unit} with gaps.")
    if len(tried := fit.criteria_.index) > 1:
        summary.methods += (
            f" Models with {joined(tried)} classes were compared "
            f"by BIC (Schwarz 1978), which chose {fit.n_classes_}."
        )
        summary.references.append(_SCHWARZ)
    if fit.bootstrap:
        summary.methods += (
            " Each model was tested against one with a class fewer by the parametric bootstrap "
            f"likelihood-ratio test (McLachlan 1987), with {fit.bootstrap:.0f} replicates."
        )
        summary.references.append(citations.BOOTSTRAP_TEST)
    summary.methods += (
        " Sampling weights were scaled to a mean of 1, and standard errors are sandwich estimates."
        if fit.sampling_weights
        else " Standard errors come from the outer product of the scores."
    )


def _add_items(fit: "CategoricalMixture", summary: Summary) -> None:
    estimates, errors = (
        pd.concat({str(item): table.T for item, table in tables.items()}, names=["item"])
        for tables in (fit.item_probabilities_, fit.item_errors_)
    )
    summary.tables["Item probabilities"] = estimates.round(4)
    summary.tables["Standard errors of the item probabilities"] = errors.round(4)
    if n_zero := int((estimates.to_numpy() < BOUNDARY).sum()):
        summary.notes.append(
            f"Item probabilities estimated at 0: {n_zero}. At 0 or 1 a standard error does not "
            "measure uncertainty."
        )

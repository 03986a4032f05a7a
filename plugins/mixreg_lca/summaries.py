"""The summaries of both estimators, and the paragraphs for a methods section."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg.mixture.estimators import summaries
from mixreg.mixture.estimators.measurement import add_estimates
from mixreg.mixture.layout import BOUNDARY
from mixreg.summary import Summary
from mixreg.words import counted, joined

if TYPE_CHECKING:
    from mixreg_lca.base import CategoricalMixture
    from mixreg_lca.latent_class import LatentClass
    from mixreg_lca.latent_transition import LatentTransition

RESIDUALS_SHOWN = 5
LARGE_RESIDUAL = 10
PATHS_SHOWN = 10
_TRANSITION_ERRORS = "Standard errors of the transition probabilities"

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


def of_classes(fit: "LatentClass", summary: Summary) -> Summary:
    """Complete the base summary of a latent class model."""
    summary.title = "Latent class analysis"
    summary.methods = f"A latent class model (Goodman 1974) was fitted to {len(fit.categories_)} "
    summary.methods += "categorical items by maximum likelihood"
    summary.methods += ", as in poLCA (Linzer and Lewis 2011)." if fit.r_compat else "."
    summary.references = [_GOODMAN, *[_POLCA] * fit.r_compat]
    _add_search(fit, summary, "rows")
    summaries.add_shares(fit, summary)
    _add_items(fit, summary)
    if sets := [" + ".join(map(str, own)) for own in fit._dependent_items()]:
        summary.methods += f" Within classes, {joined(sets)} had a joint distribution."
        table = fit.estimates_[fit.estimates_["variable"].isin(sets)]
        table = table.set_index(["variable", "class", "parameter"]).round(4)
        summary.tables["Joint probabilities of dependent items"] = table
    df = fit.criteria_.at[fit.n_classes_, "df"]
    student = f"Student's t on {df!s} degrees of freedom"
    summaries.add_related(fit, summary, student if fit.r_compat else "the normal distribution")
    if len(residuals := fit.bivariate_residuals()):
        title = "Largest bivariate residuals (well above 4 suggests local dependence)"
        summary.tables[title] = residuals.head(RESIDUALS_SHOWN).round(3)
        if residuals["residual"].iloc[0] > LARGE_RESIDUAL and not fit.r_compat:
            summary.notes.append(_dependence_note(residuals.index[0], fit._associations().index[0]))
    summary.uncut = list(summary.tables)
    if not fit.r_compat:
        gaps = "uses rows with gaps, " if fit.n_incomplete_ else ""
        if differences := gaps + "runs many starts and " * (fit.n_starts_ > 1):
            summary.notes.append(
                f"Unlike poLCA's default, this fit {differences}puts the largest class first; "
                "r_compat gives poLCA's result."
            )
    return summary


def _dependence_note(worst: tuple[Any, Any], closest: tuple[Any, Any]) -> str:
    """A strongly dependent pair can draw the classes to itself, and leave the misfit to others."""
    pair, other = ("+".join(map(str, each)) for each in (worst, closest))
    note = (
        f"{joined(worst)} have a large bivariate residual, and dependence within classes can add "
        f"a class. To free the pair, add {worst!r} to dependent (--dependent {pair}), and "
        "compare by BIC."
    )
    if closest != worst:
        note += (
            f" Also try --dependent {other}: that is the most strongly associated pair, and the "
            "classes may have formed around it."
        )
    return note


def of_transitions(fit: "LatentTransition", summary: Summary) -> Summary:
    """Complete the base summary of a latent transition model."""
    summary.title = "Latent transition analysis"
    n_waves, n_items = len(fit.waves_), len(fit.families_)
    staying = np.einsum("tk,tkk->t", fit.prevalences_.to_numpy()[:-1], fit.transitions_).mean()
    summary.headline = (
        f"{summaries.found(fit)} over {n_waves} waves of {counted(n_items, 'item')}. "
        f"From one wave to the next, {staying:.0%} of people stay in their class."
    )
    is_categorical = len(fit.categories_) == n_items
    kind, parameters = ("categorical ", "probabilities") if is_categorical else ("", "parameters")
    summary.methods = (
        f"A first-order latent transition model (Collins and Lanza 2010) was fitted to {n_waves} "
        f"waves of {kind}items by maximum likelihood, with item {parameters} "
        f"{'equal' if fit.equal_items else 'free'} across waves and "
        f"transition parameters {'equal' if fit.equal_transitions else 'free'} across steps."
    )
    summary.references = [_COLLINS]
    del summary.tables["Clusters"]
    summary.facts["Waves"] = ", ".join(map(str, fit.waves_))
    if not is_categorical:
        fit._measurer()._describe(fit._measurement(), summary)
    if fit.codings_ is None:
        _add_search(fit, summary, "people")
    else:
        summaries.add_search(fit, summary, "people", "answers", "the observed information")
    summary.tables["Class shares at each wave"] = fit.prevalences_.round(4)
    moves = fit.transition_intervals().round(4)
    for title, part in ("Transition probabilities", "estimate"), (_TRANSITION_ERRORS, "se"):
        summary.tables[title] = moves[part].unstack(sort=False)
    summary.appendix["Transition probabilities with 95% intervals"] = moves
    if is_categorical:
        _add_items(fit, summary)
    else:
        own = fit.estimates_.iloc[: fit._plain_model().n_item_entries]
        add_estimates(summary, own, [*fit.families_], fit._limits())
    summaries.add_related(fit, summary)
    if fit.outcomes_ is not None:
        summary.facts["Outcomes are by the class at wave"] = fit.waves_[-1]
        summary.methods += " Outcomes were related to the classes at the last wave."
    if fit.group_transitions_ is not None:
        summary.tables["Groups: transition probabilities"] = fit.group_transitions_.round(4)
    _add_transition_covariates(fit, summary)
    counts = fit.paths_.value_counts().head(PATHS_SHOWN)
    paths = pd.Index([" → ".join(map(str, path)) for path in counts.index], name="path")
    summary.tables["Commonest most likely paths"] = pd.DataFrame({"people": counts.array}, paths)
    summary.uncut = list(summary.tables)
    if not fit.equal_items:
        summary.notes.append(f"Item {parameters} are free, so a class may change its meaning.")
    return summary


def _add_transition_covariates(fit: "LatentTransition", summary: Summary) -> None:
    if fit.transition_coefficients_ is None or fit.transition_tests_ is None:
        return
    for title, table in {
        "log-odds against staying": fit.transition_coefficients_,
        "odds ratios against staying": fit.transition_odds_ratios(),
        "Wald tests": fit.transition_tests_,
    }.items():
        summary.tables[f"Covariates of the transitions: {title}"] = summaries.short(table)
    summary.methods += (
        " The moves from each class followed a multinomial logit on "
        f"{joined(fit.transition_tests_.index)}. Transition probabilities are sample means."
    )


def _add_search(fit: "CategoricalMixture", summary: Summary, unit: str) -> None:
    summaries.add_search(fit, summary, unit, "answers", "the outer product of the scores")
    if fit.n_incomplete_:
        summary.notes.append(f"G2 and X2 leave out the {fit.n_incomplete_:,} {unit} with gaps.")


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

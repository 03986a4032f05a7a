"""Covariates and outcomes of any mixture: the three-step analyses, and their tables."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from mixreg.errors import InputError
from mixreg.inference import StepThree

if TYPE_CHECKING:
    from mixreg.mixture.estimators.base import BaseMixture

RESULTS = (
    "coefficients_ covariate_tests_ coefficient_covariance_ outcomes_ outcome_tests_ "
    "outcome_pairs_ adjusted_outcomes_ adjusted_tests_ adjusted_pairs_ group_test_ group_shares_ "
    "group_estimates_ lmr_tests_"
)


def forget(fit: "BaseMixture") -> None:
    """Clear an earlier fit's results."""
    vars(fit).update(dict.fromkeys(RESULTS.split()))


def keep_coefficients(fit: "BaseMixture", result: StepThree) -> None:
    """From one step or three."""
    fit.coefficients_, fit.covariate_tests_ = result.estimates, result.tests
    fit.coefficient_covariance_ = result.covariance
    fit.odds_ratios()  # A reference class that does not exist is refused now.


def test_classes(fit: "BaseMixture") -> list[str]:
    """Keep the Lo-Mendell-Rubin tests if ``fit`` was asked for them. Returns why not, if so."""
    try:
        fit.lmr_tests_ = fit.lmr_test() if fit.lmr else None
    except InputError as error:
        return [f"There is no Lo-Mendell-Rubin test. {error}"]
    return []


def relate(
    fit: "BaseMixture",
    covariates: pd.DataFrame | None,
    outcomes: pd.DataFrame | None,
    methods: tuple[str, str] = ("ML", "BCH"),
    **which: Any,
) -> list[str]:
    """Keep the analyses that ``fit`` was asked for, and return the notes on them. Covariates that
    are in the model only adjust the outcomes. ``which`` goes to ``three_step``."""
    regress = covariates is not None and methods[0] != "one-step"
    if outcomes is None and not regress:
        return []
    if fit.n_components_ < 2:
        return ["With one class, three-step analysis has nothing to compare."]
    analysis, notes = fit.three_step(**which), []
    if regress:
        keep_coefficients(fit, found := analysis.covariates(covariates, methods[0]))
        notes += found.notes
    if outcomes is not None:
        found = analysis.outcomes(outcomes, methods[1])
        fit.outcomes_, fit.outcome_tests_ = found.estimates, found.tests
        fit.outcome_pairs_ = found.pairs
    if outcomes is not None and covariates is not None:
        try:
            found = analysis.outcomes(outcomes, adjust=covariates)
        except InputError as error:
            notes.append(f"The outcomes were not adjusted for the covariates. {error}")
        else:
            fit.adjusted_outcomes_, fit.adjusted_tests_ = found.estimates, found.tests
            fit.adjusted_pairs_ = found.pairs
    if analysis.first_step is None:
        notes.append("The three-step intervals take the mixture as known.")
    return notes


def further_tables(fit: "BaseMixture") -> dict[str, pd.DataFrame]:
    """What a summary shows beyond the coefficients and the outcomes."""
    ratios = None if fit.coefficient_covariance_ is None else fit.odds_ratios()
    tables = {
        f"Covariates: odds ratios against class {fit.reference_class}": ratios,
        "Outcomes: differences between classes": fit.outcome_pairs_,
        "Outcomes adjusted for the covariates (three-step BCH)": fit.adjusted_outcomes_,
        "Adjusted outcomes: Wald tests of equality": fit.adjusted_tests_,
        "Adjusted outcomes: differences between classes": fit.adjusted_pairs_,
        "Groups: test that the classes are the same in each": fit.group_test_,
        "Groups: class shares": fit.group_shares_,
    }
    return {title: table for title, table in tables.items() if table is not None}


def appendix(fit: "BaseMixture") -> dict[str, pd.DataFrame]:
    """What is too long to print."""
    own = fit.group_estimates_
    return {} if own is None else {"Groups: estimates with classes of their own": own}


def methods(fit: "BaseMixture") -> str:
    """The sentences on `further_tables` and the design."""
    sentences = {
        " Pairwise p-values were corrected by Holm's method.": fit.outcome_pairs_,
        " Outcomes were also adjusted for the covariates by a weighted regression, and averaged "
        "over the sample.": fit.adjusted_outcomes_,
        " That the classes are the same in each group was tested by the likelihood ratio"
        f"{', scaled by its design effect' if fit.sampling_weights_ else ''}.": fit.group_test_,
        " Standard errors allow for the survey's design by linearisation, with "
        f"{fit.survey_df_} degrees of freedom.": fit.survey_df_,
    }
    return "".join(sentence for sentence, result in sentences.items() if result is not None)

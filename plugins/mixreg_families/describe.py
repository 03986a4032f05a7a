"""The summary of a `Mixture`."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.mixture.estimators import summaries
from mixreg.mixture.estimators.measurement import Measurement, add_estimates
from mixreg.words import joined, listed
from mixreg_families.automatic import STRONG
from mixreg_families.ordinal import Ordinal

if TYPE_CHECKING:
    from mixreg_families.estimator import Mixture

_FEW_ROWS = 5
MCLACHLAN_PEEL = "McLachlan, G. J. and Peel, D. (2000). Finite Mixture Models. Wiley."
COVARIANCES = {
    "VVV": "each class has its own covariances",
    "EEE": "the classes have equal covariances",
    "VVI": "each class has its own variances, and covariances are zero",
    "EEI": "the classes have equal variances, and covariances are zero",
}


def add_families(fit: "Mixture", summary: Summary) -> None:
    """The title, the model's facts and the start of the methods paragraph."""
    summary.title, summary.references = "Mixture model", [MCLACHLAN_PEEL]
    counts = joined([f"{n} {family}" for family, n in Counter(fit.families_.values()).items()])
    summary.methods = (
        "A finite mixture (McLachlan and Peel 2000) was fitted by maximum likelihood, with "
        f"its variables ({counts}) independent within a class"
        f"{' unless modelled jointly' if fit.joint_ else ''}."
    )
    fit._describe(fit._measurement(), summary)


def add_measurement(measurement: Measurement, df: float | None, summary: Summary) -> None:
    """The families and the joint blocks, and how they were chosen."""
    families, joint, _, choices = measurement
    columns = {
        family: [str(name) for name, own in families.items() if own == family]
        for family in families.values()
    }
    summary.facts |= {f"Family {family}": ", ".join(own) for family, own in columns.items()}
    for number, (own, model) in enumerate(joint.items(), 1):
        law = "t" if families[own[0]] == "t" else "normal"
        law += ", after logarithms of the lognormal ones" * any(
            families[name] == "lognormal" for name in own
        )
        summary.facts[f"Joint block {number} ({model})"] = ", ".join(map(str, own))
        summary.methods += f" The variables {joined(own)} " + (
            f"were multivariate {law} ({COVARIANCES[model]})."
            if model in COVARIANCES
            else "had a probability for each combination of answers."
        )
    if df is not None and "t" in columns:
        summary.methods += f" The degrees of freedom were fixed at {df:g}."
    if len(choices):
        summary.tables["Families chosen by BIC"] = choices.round(1)
        if (choices["lead in BIC"] < 0).any():
            summary.notes.append(
                "A lead in BIC is for the column alone. One below 0 is that of the plainest "
                f"family, which stays unless it is {STRONG:g} behind, or of a joint block's."
            )
        summary.methods += (
            " Families and joint blocks were chosen by BIC, keeping the plainest unless another "
            f"led by {STRONG:g}; standard errors take that choice as given."
        )


def add_results(fit: "Mixture", summary: Summary) -> None:
    """The search, the classes and their estimates."""
    summaries.add_search(fit, summary, "rows", "values", "the observed information")
    summaries.add_shares(fit, summary)
    summary.notes += [
        f"Class {k} has under {_FEW_ROWS} rows: it is more likely outliers than a group, and its "
        "standard errors are unreliable."
        for k, share in enumerate(fit.weights_, 1)
        if share * fit.n_used_ < _FEW_ROWS
    ]
    own = fit.estimates_.iloc[: len(fit.parameter_errors_) - fit.n_components_]
    at_an_end = own["parameter"].str.startswith("P(") & own["se"].notna() & own["lower"].isna()
    add_estimates(
        summary, own.assign(se=own["se"].mask(at_an_end)), [*fit.families_], fit._limits()
    )
    if names := own.loc[at_an_end, "variable"].unique().tolist():
        summary.notes.append(
            f"Some probabilities of {listed(names)} are 0 or 1, where they have no standard error."
        )
    if len(chances := ordinal_chances(fit)):
        table = chances.set_index(["variable", "parameter", "class"])["estimate"]
        summary.tables["Ordinal answers' probabilities"] = table.unstack(sort=False).round(4)
    summaries.add_related(fit, summary)
    summary.uncut = list(summary.tables)


def ordinal_chances(fit: "Mixture") -> pd.DataFrame:
    """The probabilities of the ordinal columns' answers, with the labels of ``estimates_``."""
    rows = [
        (k, *name, chance)
        for block, at in fit._placed_blocks()
        if isinstance(block, Ordinal)
        for k, chances in enumerate(np.exp(block.coefficients(fit.parameters_[at])), 1)
        for name, chance in zip(block.plain.names, chances, strict=True)
    ]
    return pd.DataFrame(rows, columns=["class", "variable", "parameter", "estimate"])

"""The summary of a `Mixture`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.mixture import summaries
from mixreg.words import joined
from mixreg_families.automatic import STRONG
from mixreg_families.ordinal import Ordinal

if TYPE_CHECKING:
    from mixreg_families.estimator import Mixture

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
    columns = {
        family: [str(name) for name, own in fit.families_.items() if own == family]
        for family in fit.families_.values()
    }
    summary.facts |= {f"Family {family}": ", ".join(own) for family, own in columns.items()}
    counts = joined([f"{len(own)} {family}" for family, own in columns.items()])
    summary.methods = (
        "A finite mixture (McLachlan and Peel 2000) was fitted by maximum likelihood, with "
        f"its variables ({counts}) independent within a class"
        f"{' unless modelled jointly' if fit.joint_ else ''}."
    )
    for number, (own, model) in enumerate(fit.joint_.items(), 1):
        law = "t" if fit.families_[own[0]] == "t" else "normal"
        law += ", after logarithms of the lognormal ones" * any(
            fit.families_[name] == "lognormal" for name in own
        )
        summary.facts[f"Joint block {number} ({model})"] = ", ".join(map(str, own))
        summary.methods += (
            f" The variables {joined(own)} were multivariate {law} ({COVARIANCES[model]})."
        )
    if fit.df is not None and "t" in columns:
        summary.methods += f" The degrees of freedom were fixed at {fit.df:g}."
    if len(fit.family_choices_):
        summary.tables["Families chosen by BIC"] = fit.family_choices_.round(1)
        summary.methods += (
            " Families and joint blocks were chosen by BIC, keeping the plainest unless another "
            f"led by {STRONG:g}; standard errors take that choice as given."
        )


def add_results(fit: "Mixture", summary: Summary) -> None:
    """The search, the classes and their estimates."""
    summaries.add_search(fit, summary, "rows", "values", "the observed information")
    summaries.add_shares(fit, summary)
    own = fit.estimates_.iloc[: len(fit.parameter_errors_) - fit.n_components_]
    own = own.astype({"variable": str}).set_index(["variable", "parameter", "class"])
    own.update(own[own.index.get_level_values("parameter").str.startswith("P(")].round(4))
    for title, part in (("Estimates", "estimate"), ("Standard errors", "se")):
        table = own[part].unstack(sort=False).loc[[*dict.fromkeys(map(str, fit.families_))]]
        summary.tables[title] = summaries.short(table)
    for block, at in fit._placed_blocks():
        if isinstance(block, Ordinal):
            index = pd.MultiIndex.from_tuples(block.plain.names, names=["variable", "parameter"])
            chances = np.exp(block.coefficients(fit.parameters_[at])).T.round(4)
            table = pd.DataFrame(chances, index, fit._class_numbers())
            summary.tables["Ordinal answers' probabilities"] = table
    lost: dict[tuple[int, Any, str], list[str]] = {}
    labels = fit._labels()
    for place, reason in fit._limits().items():
        k, name, parameter = labels[place]
        lost.setdefault((k, name, reason), []).append(parameter)
    summary.notes += [
        f"Class {k} has no estimate of {joined(parameters)} for {name!r}: {reason}."
        for (k, name, reason), parameters in lost.items()
    ]
    summaries.add_related(fit, summary)
    summary.uncut = list(summary.tables)


def choices_table(families: dict[Any, str], bics: dict[Any, dict[str, float]]) -> pd.DataFrame:
    """For each column that had a choice, its family's lead in BIC over the best of the others."""
    rows = {}
    for name, own in bics.items():
        others = {family: bic for family, bic in own.items() if family != families[name]}
        rival = min(others, key=others.__getitem__)
        lead = others[rival] - own[families[name]]
        rows[str(name)] = families[name], rival, lead if np.isfinite(lead) else np.nan
    table = pd.DataFrame([*rows.values()], [*rows], ["family", "next best", "lead in BIC"])
    return table.rename_axis("variable")

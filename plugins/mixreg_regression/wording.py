"""The summary of a mixture of regressions."""

from typing import TYPE_CHECKING

import numpy as np

from mixreg import Summary
from mixreg.inference.wald import two_sided_p
from mixreg.mixture.estimators import summaries
from mixreg.words import counted, joined

if TYPE_CHECKING:
    from mixreg_regression.estimator import RegressionMixture

_WEDEL_DESARBO = (
    "Wedel, M. and DeSarbo, W. S. (1995). A mixture likelihood approach for generalized linear "
    "models. Journal of Classification 12, 21-55."
)


def summary(fit: "RegressionMixture", summary: Summary) -> Summary:
    """Add the model's own account to that of any clusterer."""
    response, unit = fit._response, "rows" if fit.ids_ is None else "people"
    family = fit.family_.replace("poisson", "Poisson").replace("-", " ")
    summary.title, summary.references = "Mixture of regressions", [_WEDEL_DESARBO]
    summary.facts |= {"Formula": fit.formula_, "Family": f"{family}, {response.link} link"}
    if fit.answers_ is not None:
        summary.facts["Success"] = str(fit.answers_[1])
    how = "the EM algorithm with flexmix's conventions" if fit.r_compat else "maximum likelihood"
    summary.methods = (
        f"A finite mixture of {family} regressions with the {response.link} link (Wedel and "
        f"DeSarbo 1995), {fit.formula_}, was fitted by {how}."
    )
    names = [*fit.terms_, f"the {response.dispersion}"]
    if shared := [names[place] for place in np.flatnonzero(fit.shared_)]:
        summary.facts["Shared by all classes"] = ", ".join(shared)
        summary.methods += f" The classes shared {joined(shared)}."
    if fit.zero_class and fit.n_components_ > 1:
        summary.facts["Class 1"] = "always zero"
        summary.methods += " In class 1 the response was always zero."
    if fit.ids_ is not None:
        summary.methods += (
            f" The rows with the same {fit.id_} were in one class, and BIC counted "
            f"{'rows' if fit.r_compat else 'those units'}."
        )
    summaries.add_search(fit, summary, unit, "values", "the observed information")
    summaries.add_shares(fit, summary, fit.people())
    own = fit.estimates_.iloc[: len(fit.parameter_errors_) - fit.n_components_]
    is_term = own["parameter"] == "coefficient"
    p = two_sided_p(own["estimate"].to_numpy(), own["se"].to_numpy(), fit.survey_df_)
    own = own.assign(term=own["variable"].where(is_term, own["parameter"]), p=p)
    own["p"] = own["p"].where(is_term)
    own = own.drop(columns=["variable", "parameter"]).set_index(["class", "term"])
    summary.tables["Regressions"] = summaries.short(own)
    summaries.add_related(fit, summary)
    summary.notes += _differences(fit)
    summary.uncut = list(summary.tables)
    return summary


def _differences(fit: "RegressionMixture") -> list[str]:
    found = []
    if fit.family_ == "normal":
        found.append("enlarge the variances, and so miss the maximum")
    if fit.ids_ is not None and len(fit.ids_) < len(fit.labels_):
        found.append("count rows in BIC")
    if n_small := int((fit.weights_ < 0.05).sum()):
        found.append(f"drop {counted(n_small, 'class')} below 5%")
    if fit.r_compat or not found:
        return []
    return [f"R's flexmix would {'; '.join(found)}. r_compat=True follows it."]

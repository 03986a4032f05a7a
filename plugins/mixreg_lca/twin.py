"""The cases on which `LatentClass` is compared with poLCA, and its side of the comparison."""

from typing import Any

import numpy as np

from mixreg import Case, datasets
from mixreg_lca.latent_class import LatentClass


def cases() -> list[Case]:
    """The textbook models, then several starts, gaps, and unused codes."""
    values, carcinoma, gss82, cheating, election = map(
        datasets.load, ["values", "carcinoma", "gss82", "cheating", "election"]
    )
    habits, traits = cheating.iloc[:, :4], election.iloc[:, :12]
    textbook = [
        ("values", values, [1, 2, 3]),
        ("carcinoma", carcinoma, [2, 3, 4]),
        ("gss82", gss82, [2, 3, 4]),
        ("cheating", habits, [2]),
        ("election", traits, [1, 2, 3]),
    ]
    party, grades = {"covariates": election[["PARTY"]]}, {"covariates": cheating[["GPA"]]}
    return [
        *(
            Case(f"{name}, {count} classes", table, {"n_classes": count})
            for name, table, counts in textbook
            for count in counts
        ),
        Case("cheating on GPA", habits, {"n_classes": 2}, grades),
        Case("election on PARTY", traits, {"n_classes": 3}, party),
        Case("election with gaps", traits, {"n_classes": 3, "gaps": "use", "random_state": 2}),
        Case("carcinoma, 10 starts", carcinoma, {"n_classes": 3, "n_init": 10, "random_state": 3}),
        Case("values coded 1 and 3", 2 * values - 1),
        Case("values coded 0 and 1", values - 1),
    ]


def extract(fit: LatentClass) -> dict[str, Any]:
    """The twin's fields, on the rows that poLCA keeps."""
    order = np.argsort(-fit.weights_) if fit.n_starts_ > 1 else np.arange(fit.n_classes_)
    used, criteria, regression = fit.row_weights_ > 0, fit.criteria_.iloc[0], fit.coefficients_
    # With several starts rounding picks the reference class too.
    coefficients = np.ma.masked_array(
        np.zeros((1, 2)) if regression is None else regression[["estimate", "se"]],
        regression is not None and fit.n_starts_ > 1,
    )
    return {
        "loglik": fit.loglik_,
        "start_logliks": fit.start_logliks_,
        "n_parameters": fit.n_parameters_,
        "bic": fit.bic_,
        **{name: criteria[name] for name in ("df", "G2", "X2")},
        "classes": np.argsort(order)[fit.labels_[used]] + 1,
        "posteriors": fit.posteriors_[used][:, order],
        "weights": fit.weights_[order],
        "weight_errors": fit.weight_errors_[order],
        "item_probabilities": np.hstack(list(fit.item_probabilities_.values()))[order],
        "item_errors": np.hstack(list(fit.item_errors_.values()))[order],
        "coefficients": coefficients[:, 0],
        "coefficient_errors": coefficients[:, 1],
    }

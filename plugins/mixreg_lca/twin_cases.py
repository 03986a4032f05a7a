"""The cases on which `LatentClass` is compared with poLCA, and its side of the comparison."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import Case, InputError, datasets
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
    used, regression = fit.row_weights_ > 0, fit.coefficients_
    criteria = fit.criteria_.loc[fit.n_classes_]
    return {
        "loglik": fit.loglik_,
        "start_logliks": fit.start_logliks_,
        "n_parameters": fit.n_parameters_,
        "bic": fit.bic_,
        **{name: criteria[name] for name in ("df", "G2", "X2")},
        "classes": fit.labels_[used] + 1,
        "posteriors": fit.posteriors_[used],
        "weights": fit.weights_,
        "weight_errors": fit.weight_errors_,
        "item_probabilities": np.hstack(list(fit.item_probabilities_.values())),
        "item_errors": np.hstack(list(fit.item_errors_.values())),
        "coefficients": None if regression is None else regression["estimate"],
        "coefficient_errors": None if regression is None else regression["se"],
    }


def r_options(fit: LatentClass) -> dict[str, Any]:
    if not np.isin(fit.row_weights_, (0, 1)).all():
        raise InputError("poLCA has no weights.")
    if fit.covariate_method != "one-step" or fit.categorical is not None:
        raise InputError("poLCA has only one-step covariates, and takes their numbers as numbers.")
    best = {"best_start": int(np.argmax(fit.start_logliks_)) + 1}
    return {"n_classes": fit.criteria_.index.to_numpy(), **best} if fit.r_compat else {}


def differences(fit: LatentClass) -> dict[str, tuple[str, ...] | None]:
    if fit.r_compat:
        return {}
    reasons = {
        "rows with gaps are used, and poLCA cannot be started from such a fit": (
            fit.gaps != "drop" and fit.data_.isna().any(axis=None)
        ),
        "only observed answers count, where poLCA counts unused codes": any(
            _largest_code(column.dropna()) > column.nunique() for _, column in fit.data_.items()
        ),
        "the default has other starts, and poLCA cannot be started from coefficients": (
            fit.coefficients_ is not None
        ),
        "the default has other starts, and max_iter cut it short": not fit.converged_,
    }
    starts = {"the default makes many starts, where poLCA makes one": ("start_logliks",)}
    return {**starts, **{words: None for words, applies in reasons.items() if applies}}


def _largest_code(answers: pd.Series) -> float:
    """As poLCA is given them: a factor's codes, or whole numbers from 1. Others are recoded."""
    if answers.dtype == "category":
        return float(answers.cat.codes.max() + 1)
    is_code = answers.dtype.kind in "iuf" and ((answers >= 1) & (answers % 1 == 0)).all()
    return float(answers.max()) if is_code else 0


def vary(case: Case, generator: np.random.Generator) -> Case:
    """Answers from a latent class model in place of the numbers; sometimes gaps or a covariate."""
    n, count = int(generator.integers(150, 500)), int(generator.integers(1, 4))
    classes = generator.integers(count, size=n)
    items = {}
    for j in range(generator.integers(5, 8)):
        levels = int(generator.integers(2, 5))
        chances = 0.3 / levels + 0.7 * generator.dirichlet(np.full(levels, 0.3), count)
        below = chances.cumsum(axis=1)[classes, :-1] < generator.random((n, 1))
        items[f"item {j + 1}"] = 1.0 + below.sum(axis=1)
    table = pd.DataFrame(items)
    options = {**case.options, "n_classes": count, "n_init": int(generator.choice([1, 1, 3]))}
    if generator.random() < 0.3:
        table = table.mask(generator.random(table.shape) < 0.03)
        options["gaps"] = str(generator.choice(["use", "drop"]))
    covariate = {"covariates": pd.DataFrame({"x": classes + generator.normal(0, 2, n)})}
    regressed = count > 1 and generator.random() < 0.3
    return Case(case.name.split(" (")[0], table, options, covariate if regressed else {})

"""Which models and numbers of components a search covers."""

from typing import Any

from mixreg import CovarianceModel, InputError, registry
from mixreg.settings import one_or_several, whole_numbers
from mixreg.words import counted
from mixreg_gmm.covariance.models import R_MODELS, SINGLE_NORMALS
from mixreg_gmm.problem import Problem


def component_counts(setting: Any, n_rows: float, with_noise: bool, most: int = 9) -> list[int]:
    """The numbers of components, without those above the number of rows."""
    least = 0 if with_noise else 1
    wanted = whole_numbers(
        "n_components", range(least, most + 1) if setting is None else setting, least
    )
    if wanted[0] > n_rows:
        raise InputError(
            f"n_components={wanted[0]} is more than the {n_rows:g} rows "
            f"(n_samples = {n_rows:g}). Ask for fewer components."
        )
    return [count for count in wanted if count <= n_rows]


def covariance_models(setting: Any, problem: Problem) -> list[CovarianceModel]:
    """The models, in R's order with strangers' last. By default, all that suit the table."""
    d, prior = problem.d, problem.control.prior
    suited = ("any", "one" if d == 1 else "several")
    if setting is None:
        return [
            model
            for model in registry.covariance_models
            if model.columns in suited
            and (model.name in R_MODELS or not problem.as_in_r)
            and (problem.n > d or model.structure != "full")
            and (model.prior or not prior)
        ]
    wanted = [named(name) for name in one_or_several("models", setting)]
    for model in wanted:
        if model.columns not in suited:
            remedy = "E or V" if d == 1 else "one with three letters, such as VVV"
            raise InputError(
                f"Model {model.name} does not suit a table with {counted(d, 'varying column')} "
                f"(n_features = {d}). Use {remedy}."
            )
        if prior and not model.prior:
            raise InputError(f"Model {model.name} has no conjugate prior. Drop it, or the prior.")
    return [model for model in registry.covariance_models if model in wanted]


def named(name: Any) -> CovarianceModel:
    """A registered model. The name of a fit with one component, such as XXX, works too."""
    if isinstance(name, str) and name.upper() in SINGLE_NORMALS:
        name = name.upper().replace("X", "E")
    return registry.covariance_models[name]

"""What the mixture plugin registers."""

from mixreg import CovarianceModel, Method, RTwin, hookimpl
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_gmm.r.twins import TWINS


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "Mclust",
            "mixreg_gmm.estimator:Mclust",
            k_parameter="n_components",
            description="Gaussian mixtures, with the model and number of clusters chosen by BIC",
            several_k="search",
            covariance_models=True,
            offers=("projection",),
        )
    ]


@hookimpl
def mixreg_covariance_models() -> list[CovarianceModel]:
    return list(R_MODELS.values())


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return TWINS

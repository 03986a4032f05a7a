"""The classifiers and their R twins."""

from typing import Any

import mixreg
from mixreg import Method, RTwin
from mixreg_classify.r.twins import TWINS


def _classifier(name: str, module: str, description: str, **abilities: Any) -> Method:
    estimator = f"mixreg_classify.{module}:{name}"
    return Method(name, estimator, kind="classifier", description=description, **abilities)


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        _classifier("LDA", "lda", "linear discriminant analysis"),
        _classifier("QDA", "qda", "quadratic discriminant analysis"),
        _classifier("Mahalanobis", "mahalanobis", "class distances, with tests of membership"),
        _classifier("SIMCA", "simca", "a PCA model of each class", k_parameter="n_components"),
        _classifier("KNN", "knn", "the nearest neighbours' vote", k_parameter="n_neighbors"),
        _classifier(
            "MclustDA",
            "mclust_da",
            "a Gaussian mixture for each class",
            k_parameter="n_components",
            covariance_models=True,
        ),
        _classifier(
            "MclustSSC",
            "mclust_ssc",
            "Gaussian classes from partly labelled data",
            k_parameter="n_classes",
            covariance_models=True,
        ),
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return TWINS

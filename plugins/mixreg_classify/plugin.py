"""The classifiers and their R twins."""

import mixreg
from mixreg import Method, RTwin
from mixreg_classify.twins import TWINS


def _classifier(name: str, module: str, description: str, k: str | None = None) -> Method:
    estimator = f"mixreg_classify.{module}:{name}"
    return Method(name, estimator, kind="classifier", k_parameter=k, description=description)


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        _classifier("LDA", "lda", "linear discriminant analysis"),
        _classifier("QDA", "qda", "quadratic discriminant analysis"),
        _classifier("Mahalanobis", "mahalanobis", "class distances, with tests of membership"),
        _classifier("SIMCA", "simca", "a PCA model of each class", k="n_components"),
        _classifier("KNN", "knn", "the nearest neighbours' vote", k="n_neighbors"),
        _classifier("MclustDA", "mclust_da", "a Gaussian mixture for each class", k="n_components"),
        _classifier(
            "MclustSSC",
            "mclust_ssc",
            "Gaussian classes from partly labelled data",
            k="n_classes",
        ),
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return TWINS

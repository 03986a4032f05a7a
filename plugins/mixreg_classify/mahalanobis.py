"""Classification by the distance to each class's mean."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.settings import choice
from mixreg_classify import citations, laws
from mixreg_classify.covariances import REMEDY, Classes
from mixreg_classify.distances import squared_distances
from mixreg_classify.membership import MembershipClassifier
from mixreg_classify.per_class import PerClass
from mixreg_classify.reduction import ReducingClassifier

_COLLINEAR = 1e-7
_DISTANCES = {
    "own": "Mahalanobis distance, under each class's own covariance",
    "pooled": "Mahalanobis distance, under the pooled covariance",
    "euclidean": "Euclidean distance",
}


class Mahalanobis(MembershipClassifier, ReducingClassifier):
    """Each row's distance to each class, with a p-value and a verdict on membership.

    Parameters
    ----------
    covariance : {"own", "pooled", "euclidean"}, default="own"
        "own" for each class's own covariance, "pooled", or "euclidean" for none.
    alpha : float, array-like or dict, default=0.05
        The share of a class's members that its limit rejects: one, or one for each class.
    distribution : {"F", "chi2"}, default="F"
        For p-values: "F", exact for new rows of Gaussian classes, or "chi2", which takes the mean
        and covariance as known and so rejects too many members of small classes.
    {reduction}

    Attributes
    ----------
    means_ : ndarray of shape (n_classes, n_variables)
        The class means.
    """

    schema = Schema(parameters="covariance_ distribution_ whiteners_ laws_", results="means_")
    plots: ClassVar = {
        "distances": "mixreg_classify.plots.membership:distances",
        "regions": "mixreg_classify.plots.classes:regions",
    }

    def __init__(
        self,
        *,
        covariance: str = "own",
        alpha: PerClass = 0.05,
        distribution: str = "F",
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.covariance = covariance
        self.alpha = alpha
        self.distribution = distribution
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of ``X``, whose classes are ``y``."""
        self.covariance_ = choice("covariance", self.covariance, _DISTANCES)
        self.distribution_ = choice("distribution", self.distribution, ["F", "chi2"])
        variables = self._read(X, y, own_covariances=self.covariance_ == "own", min_classes=1)
        classes = Classes(variables, self.class_codes_, self.class_sizes_)
        self.means_, self.modelled_ = classes.means, np.arange(len(self.classes_))
        self._read_alphas()
        self.whiteners_: Floats | None = None
        if self.covariance_ == "euclidean":
            self.laws_ = self._euclidean_laws(classes)
        else:
            self.whiteners_, self.laws_ = self._whiteners_and_laws(classes)
        self.limits_ = np.sqrt(list(map(laws.limit, self.laws_, self.alphas_)))
        return self

    def class_codes_at(self, variables: Floats) -> Ints:
        return np.asarray(self._squared_distances(variables).argmin(axis=1))

    def summary(self) -> Summary:
        summary = super().summary()
        distance = _DISTANCES[self.covariance_]
        summary.title = "Class distances"
        summary.headline = f"Rows go to the nearest class by {distance}."
        means = pd.DataFrame(self.means_.T, self.variables_, self.class_index())
        summary.tables["Class means"] = means
        reference = f"the {self.distribution_.replace('chi2', 'χ²')} distribution"
        if self.whiteners_ is None:
            reference = "the distances of held-out members"
        elif self.whiteners_.shape[1] < len(self.variables_):
            summary.notes.append(
                "The variables are collinear, so their covariance is singular. Directions "
                f"without variance within the classes were left out. {REMEDY}"
            )
        if self._is_reduced():
            summary.notes.append(
                "The p-values take the variables as chosen beforehand, and see nothing outside "
                "them. Cross-validation shows how many members they really reject."
            )
        summary.methods += (
            f"Each row was assigned to the nearest class mean by {distance}. Membership of each "
            f"class was tested against {reference}, at {self._alphas_in_words()}."
        )
        if self.whiteners_ is not None:
            summary.methods = summary.methods.replace(distance, f"{distance} (Mahalanobis 1936)")
            summary.references = [citations.MAHALANOBIS]
        return summary

    def _whiteners_and_laws(self, classes: Classes) -> tuple[Floats, list[laws.Law]]:
        sizes = self.class_sizes_
        if self.covariance_ == "own":
            degrees = sizes - 1
            whiteners = classes.own_whiteners(degrees, self.class_index().tolist(), self.variables_)
        else:
            degrees = np.full(len(sizes), sizes.sum() - len(sizes))
            whiteners = classes.pooled_whitener(degrees[0], self.variables_, _COLLINEAR)[None]
        p = whiteners.shape[1]
        if self.distribution_ == "chi2":
            return whiteners, [laws.law("chi2", p) for _ in sizes]
        # Hotelling's T² for one new row.
        return whiteners, [
            laws.law("f", p, df - p + 1, scale=(1 + 1 / n) * df * p / (df - p + 1))
            for n, df in zip(sizes, degrees, strict=True)
        ]

    def _euclidean_laws(self, classes: Classes) -> list[laws.Law]:
        sizes, codes = self.class_sizes_, self.class_codes_
        residuals = classes.residuals()
        inflation = (sizes / np.maximum(1, sizes - 1)) ** 2  # The mean moves away without the row.
        held_out = np.einsum("ij,ij->i", residuals, residuals) * inflation[codes]
        pooled = held_out[sizes[codes] > 1]
        if not len(pooled):
            raise InputError("Every class has one row, so the spread of a class is unknown.")
        samples = [held_out[codes == g] if n > 2 else pooled for g, n in enumerate(sizes)]
        return [laws.predictive_law(sample, len(sample)) for sample in samples]

    def _squared_distances(self, variables: Floats) -> Floats:
        if self.whiteners_ is None:
            return cdist(variables, self.means_, "sqeuclidean")
        return squared_distances(variables, self.means_, self.whiteners_, self.n_jobs)

    def _distances(self, X: Any) -> Floats:
        squares = self._squared_distances(self.variables_of(X))
        return np.sqrt(squares, out=squares)

    def _distances_and_p_values(self, X: Any) -> tuple[Floats, Floats]:
        squares = self._squared_distances(self.variables_of(X))
        return np.sqrt(squares), np.column_stack(list(map(laws.p_values, self.laws_, squares.T)))

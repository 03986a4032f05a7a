"""Quadratic discriminant analysis."""

from typing import Any, ClassVar, Self

import numpy as np

from mixreg import Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.rrandom import Seed
from mixreg_classify import citations
from mixreg_classify.discriminant import Discriminant
from mixreg_classify.distances import squared_distances
from mixreg_classify.held_out import leave_out_of_own
from mixreg_classify.per_class import PerClass


class QDA(Discriminant):
    """Quadratic discriminant analysis: each class has its own covariance, as R's ``MASS::qda``.

    Parameters
    ----------
    priors : "equal", array-like or dict, optional
        The prior probability of each class; by default the classes' shares of the rows. Labelled
        codes and categoricals keep their own order; other classes are sorted.
    method : {"moment", "mle"}, default="moment"
        The covariances' divisors: "moment" (unbiased) or "mle".
    {reduction}
    r_compat : bool, default=False
        Draw near-ties at random, as R does.
    random_state : int, RandomState or RRandom, default=1
        The seed for those draws, and for the folds on the command line.

    Attributes
    ----------
    whiteners_ : ndarray of shape (n_classes, n_variables, n_variables)
        For each class, the lower triangular W with W Σ Wᵀ = I.
    log_determinants_ : ndarray of shape (n_classes,)
        ln det Σ for each class.

    Examples
    --------
    >>> X = mixreg.datasets.load("iris")
    >>> y = X.pop("Species")
    >>> mixreg.cross_validate(mixreg.QDA(), X, y).n_errors
    4
    """

    schema = Schema(results="whiteners_ log_determinants_")
    plots: ClassVar = {
        "classes": "mixreg_classify.plots.classes:classes",
        "regions": "mixreg_classify.plots.classes:regions",
    }

    def __init__(
        self,
        *,
        priors: PerClass | None = None,
        method: str = "moment",
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.priors = priors
        self.method = method
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat
        self.random_state = random_state

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of ``X``, whose classes are ``y``."""
        classes = self._read_classes(X, y, own_covariances=True)
        names = self.class_index().tolist()
        self.whiteners_ = classes.own_whiteners(self._divisors(), names, self.variables_)
        diagonals = np.abs(self.whiteners_.diagonal(axis1=1, axis2=2))
        self.log_determinants_ = -2 * np.log(diagonals).sum(axis=1)
        return self

    def summary(self) -> Summary:
        summary = super().summary()
        summary.title = "Quadratic discriminant analysis"
        summary.headline = (
            f"{len(self.classes_)} classes on {len(self.variables_)} variables, "
            "each class with its own covariance."
        )
        summary.tables["Classes"]["log determinant"] = self.log_determinants_
        summary.methods += (
            "The rows were classified by quadratic discriminant analysis (Venables and Ripley "
            f"2002), with {self._priors_in_words()}."
        )
        summary.references = [citations.MASS]
        return summary

    def _divisors(self) -> Ints:
        return self.class_sizes_ - self._lost_per_class()

    def _log_weights(self) -> Floats:
        return np.asarray(np.log(self.priors_) - self.log_determinants_ / 2)

    def _has_closed_form(self) -> bool:
        return bool(self.class_sizes_.min() > len(self.variables_) + 1)

    def _distances(self, variables: Floats) -> Floats:
        return squared_distances(variables, self.means_, self.whiteners_, self.n_jobs)

    def _held_out_distances(self, variables: Floats) -> Floats:
        distances, d = self._distances(variables), variables.shape[1]
        leave_out_of_own(distances, self.class_codes_, self.class_sizes_, self._divisors(), d)
        return distances

"""Linear discriminant analysis."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import as_frame, numeric_values
from mixreg.rrandom import Seed
from mixreg.settings import positive_number, whole_number
from mixreg.transformer import Transformer
from mixreg_classify import citations
from mixreg_classify.covariances import REMEDY
from mixreg_classify.discriminant import Discriminant
from mixreg_classify.distances import squared_distances
from mixreg_classify.held_out import leave_out_of_pooled
from mixreg_classify.per_class import PerClass, class_position

_FIRST_ROWS = 2000


@dataclass(frozen=True)
class DiscriminantFunction:
    """A row's score is Σ weight × value. Above ``threshold``, the first class is more probable."""

    classes: tuple[Any, Any]
    weights: pd.Series
    threshold: float
    scores: pd.Series


class LDA(Transformer, Discriminant):
    """Linear discriminant analysis: Gaussian classes with one covariance, as R's ``MASS::lda``.

    Parameters
    ----------
    priors : "equal", array-like or dict, optional
        The prior probability of each class; by default the classes' shares of the rows. Labelled
        codes and categoricals keep their own order; other classes are sorted.
    n_coordinates : int, optional
        Classify on this many discriminant coordinates; by default on all.
    method : {"moment", "mle"}, default="moment"
        The covariance's divisor: "moment" (unbiased) or "mle".
    tol : float, default=1e-4
        Directions whose standard deviation within classes is below this share of the columns' are
        collinear, and are left out.
    {reduction}
    r_compat : bool, default=False
        Draw near-ties at random and refuse small units, as R does.
    random_state : int, RandomState or RRandom, default=1
        The seed for those draws, and for the folds on the command line.

    Attributes
    ----------
    scaling_ : ndarray of shape (n_variables, n_coordinates)
        The coefficients of the discriminant coordinates.
    constants_ : ndarray of shape (n_coordinates,)
        What each coordinate adds to Σ coefficient × variable.
    singular_values_ : ndarray
        Each coordinate's ratio of standard deviations between and within classes.
    trace_shares_ : ndarray
        Each coordinate's share of the variance between classes.

    Examples
    --------
    >>> X = mixreg.datasets.load("iris")
    >>> y = X.pop("Species")
    >>> mixreg.cross_validate(mixreg.LDA(), X, y).n_errors
    3
    """

    schema = Schema(
        parameters="whitener_ grand_mean_", results="scaling_ singular_values_ trace_shares_"
    )
    plots: ClassVar = {
        "coordinates": "mixreg_classify.plots.classes:coordinates",
        "function": "mixreg_classify.plots.classes:function_scores",
        "weights": "mixreg_classify.plots.classes:function_weights",
        "regions": "mixreg_classify.plots.classes:regions",
    }

    def __init__(
        self,
        *,
        priors: PerClass | None = None,
        n_coordinates: int | None = None,
        method: str = "moment",
        tol: float = 1e-4,
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.priors = priors
        self.n_coordinates = n_coordinates
        self.method = method
        self.tol = tol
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
        if (tol := positive_number("tol", self.tol)) >= 1:
            raise InputError(f"tol must be below 1, not {tol}.")
        classes = self._read_classes(X, y, own_covariances=False)
        self.whitener_ = classes.pooled_whitener(
            self._divisor(), self.variables_, tol, r_compat=self.r_compat
        )
        self.grand_mean_ = self.priors_ @ self.means_
        shares = len(self.data_) * self.priors_ / (len(self.classes_) - self._lost_per_class())
        between = np.sqrt(shares)[:, None] * (self.means_ - self.grand_mean_) @ self.whitener_.T
        _, singular, axes = np.linalg.svd(between, full_matrices=False)
        count = min(int((singular > tol * singular[0]).sum()), len(self.classes_) - 1)
        if not count:
            raise InputError("The class means are identical, so no direction separates them.")
        self.trace_shares_ = singular[:count] ** 2 / (singular[:count] ** 2).sum()
        self.singular_values_ = singular[:count]
        if self.n_coordinates is not None:
            count = min(count, whole_number("n_coordinates", self.n_coordinates))
        self.scaling_ = (axes[:count] @ self.whitener_).T
        return self

    @property
    def constants_(self) -> Floats:
        check_is_fitted(self)
        return np.asarray(-self.grand_mean_ @ self.scaling_)

    def transform(self, X: Any) -> Floats:
        """The discriminant coordinates of each row."""
        return np.asarray((self.variables_of(X) - self.grand_mean_) @ self.scaling_)

    def discriminant_function(self, first: Any, second: Any, X: Any = None) -> DiscriminantFunction:
        """The weights Σ⁻¹(μ_first − μ_second) on the columns, and the scores of the rows of ``X``.

        ``X`` defaults to the training rows.
        """
        check_is_fitted(self)
        a, b = (class_position("first and second", each, self.classes_) for each in (first, second))
        on_variables = self.whitener_.T @ (self.whitener_ @ (self.means_[a] - self.means_[b]))
        weights = self._weights_on_columns(on_variables)
        midpoint = (self.means_[a] + self.means_[b]) / 2 - self._origin()
        rows = self.data_ if X is None else self.match_columns(X)
        return DiscriminantFunction(
            (self.classes_[a], self.classes_[b]),
            pd.Series(weights, self.data_.columns, name="weight"),
            float(midpoint @ on_variables - np.log(self.priors_[a] / self.priors_[b])),
            pd.Series(numeric_values(rows) @ weights, rows.index, name="score"),
        )

    def predictions(self, X: Any) -> pd.DataFrame:
        scores = pd.DataFrame(np.asarray(self.transform(X)), as_frame(X).index, self.output_names())
        return pd.concat([super().predictions(X), scores], axis=1)

    def summary(self) -> Summary:
        summary = super().summary()
        names = self.output_names()
        summary.title = "Linear discriminant analysis"
        summary.headline = (
            f"{len(self.classes_)} classes on {len(self.variables_)} variables. The first "
            f"discriminant coordinate carries {self.trace_shares_[0]:.1%} of their separation."
        )
        summary.tables["Coefficients"] = _formulas(
            self.scaling_, self.constants_, self.variables_, names
        )
        if self._is_reduced() or self.scale_ is not None:
            own = self._on_columns(self.scaling_, self.constants_, names)
            summary.tables["Coefficients of the original columns"] = own
        if len(names) == len(self.singular_values_):
            summary.tables["Classification functions (the highest wins)"] = self._fisher_functions()
        separation = {"singular value": self.singular_values_, "share of trace": self.trace_shares_}
        summary.tables["Coordinates"] = pd.DataFrame(separation)[: len(names)].set_axis(names)
        if n_collinear := len(self.variables_) - len(self.whitener_):
            summary.notes.append(
                f"The variables are collinear, so their covariance is singular. Directions "
                f"without variance within the classes were left out: {n_collinear}. {REMEDY}"
            )
        if not self.r_compat and self._has_small_units():
            summary.notes.append("R would refuse variables in units as small as these.")
        summary.methods += (
            "The rows were classified by linear discriminant analysis (Fisher 1936; Venables and "
            f"Ripley 2002), with {self._priors_in_words()}."
        )
        summary.references = [citations.FISHER, citations.MASS]
        return summary

    def output_names(self) -> list[str]:
        return [f"LD{k + 1}" for k in range(self.scaling_.shape[1])]

    def _origin(self) -> Floats:
        """The variables of a row of zeros, which standardising or PCA moves."""
        return np.asarray(self._reduce(self.to_model_units(np.zeros((1, self.data_.shape[1]))))[0])

    def _on_columns(self, weights: Floats, constants: Floats, names: Any) -> pd.DataFrame:
        """Linear functions of the variables, as functions of the columns in their units."""
        on_columns = np.column_stack([self._weights_on_columns(each) for each in weights.T])
        return _formulas(
            on_columns, constants + self._origin() @ weights, self.data_.columns, names
        )

    def _fisher_functions(self) -> pd.DataFrame:
        """For each class, x'Σ⁻¹μ − μ'Σ⁻¹μ / 2 + log prior."""
        whitened = self.whitener_ @ self.means_.T
        constants = self._log_weights() - (whitened**2).sum(axis=0) / 2
        return self._on_columns(self.whitener_.T @ whitened, constants, self.class_index())

    def _has_small_units(self) -> bool:
        """The first rows' part of the sums of squares usually shows that it has not."""
        table = self.training_table()
        for rows in (slice(_FIRST_ROWS), slice(None)):
            residuals = self.variables_of(table.iloc[rows]) - self.means_[self.class_codes_[rows]]
            if np.sqrt(np.einsum("ij,ij->j", residuals, residuals).min() / len(table)) >= self.tol:
                return False
        return True

    def _divisor(self) -> int:
        return len(self.data_) - len(self.classes_) * self._lost_per_class()

    def _has_closed_form(self) -> bool:
        all_coordinates = self.scaling_.shape[1] == len(self.singular_values_)
        return all_coordinates and len(self.data_) - len(self.classes_) > len(self.whitener_)

    def _distances(self, variables: Floats) -> Floats:
        return squared_distances(variables, self.means_, self.scaling_.T[None], self.n_jobs)

    def _held_out_distances(self, variables: Floats) -> Floats:
        distances, between = (
            squared_distances(rows, self.means_, self.whitener_[None], self.n_jobs)
            for rows in (variables, self.means_)
        )
        sizes = self.class_sizes_
        leave_out_of_pooled(distances, self.class_codes_, sizes, self._divisor(), between)
        return distances


def _formulas(weights: Floats, constants: Floats, variables: Any, names: Any) -> pd.DataFrame:
    return pd.DataFrame(np.vstack([weights, constants]), [*variables, "(constant)"], names)

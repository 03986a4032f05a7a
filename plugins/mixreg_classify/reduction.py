"""Fewer variables than columns: principal components first, stepwise selection, or both."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.classification.classifier import Classifier
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import describe_row
from mixreg.settings import whole_number
from mixreg_classify import stepwise
from mixreg_classify.components import principal_axes, project
from mixreg_classify.covariances import Classes

_PARAMETERS = """pca : int, optional
    Classify on this many principal components of the training rows, in place of the columns.
stepwise : bool, default=False
    Choose the variables (or components) stepwise, by Wilks' lambda.
max_variables : int, optional
    The most variables that stepwise selection may keep.
standardize : bool, default=False
    Turn the columns into z-scores first.
n_jobs : int, optional
    The number of threads; by default all cores."""


class ReducingClassifier(Classifier):
    """A classifier whose ``fit`` includes the reduction, so that validation repeats it.

    Attributes
    ----------
    variables_ : list of str
        The names of the columns or components that the classes are modelled on.
    pca_mean_, pca_axes_ : ndarray or None
        The centre and the projection, of shape (n_columns, pca).
    pca_variance_share_ : float or None
        The share of the variance that it keeps.
    selected_ : ndarray or None
        The positions that stepwise selection kept, in order of entry.
    """

    schema = Schema(results="variables_ pca_mean_ pca_axes_ pca_variance_share_ selected_")
    pca: int | None
    stepwise: bool
    max_variables: int | None
    standardize: bool
    n_jobs: int | None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace("{reduction}", _PARAMETERS)

    @property
    def distance_based(self) -> bool:
        return self.pca is not None

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        codes = self.class_codes_at(self.variables_of(X))
        return self.classes_[codes]

    def class_codes_at(self, variables: Floats) -> Ints:
        """For rows of values of `variables_`, the predicted positions in ``classes_``."""
        raise NotImplementedError

    def variables_of(self, X: Any) -> Floats:
        """The values of `variables_` in the rows of ``X``."""
        return self._reduce(self.read_new(X, allow_gaps=self._takes_gaps()))

    def plot_kinds(self) -> list[str]:
        check_is_fitted(self)
        return [kind for kind in self.plots if kind != "regions" or len(self.variables_) <= 2]

    def summary(self) -> Summary:
        summary = super().summary()
        steps = ["The columns were standardised to z-scores."] if self.standardize else []
        if self.pca_axes_ is not None:
            count, share = self.pca_axes_.shape[1], f"{self.pca_variance_share_:.4%}"
            summary.facts["Principal components"] = f"{count} ({share} of the variance)"
            steps.append(f"The data were reduced to their first {count} principal components.")
        if self.selected_ is not None:
            summary.facts["Variables chosen stepwise"] = ", ".join(self.variables_)
            steps.append(
                f"Stepwise selection by Wilks' lambda (p ≤ {stepwise.TO_ENTER} to enter, with "
                f"Bonferroni's correction; p > {stepwise.TO_STAY} to leave) kept "
                f"{len(self.selected_)} of the variables."
            )
        summary.methods = "".join(f"{step} " for step in steps)
        return summary

    def _read(self, X: Any, y: Any, *, own_covariances: bool, min_classes: int = 2) -> Floats:
        """Read the training rows and labels, fit the reduction, and return the variables."""
        values = self.read_training(X, standardize=self.standardize, allow_gaps=self._takes_gaps())
        if (
            self._takes_gaps()
            and np.isnan(values.min())
            and (empty := np.isnan(values).all(1)).any()
        ):
            row = describe_row(self.data_.index, int(np.argmax(empty)))
            raise InputError(f"Every value is missing in {row}. Drop such rows.")
        codes = self.read_labels(X, y, min_classes=min_classes)
        self.pca_mean_: Floats | None = None
        self.pca_axes_: Floats | None = None
        self.pca_variance_share_: float | None = None
        self.selected_: Ints | None = None
        if self.pca is None:
            self.variables_ = list(map(str, self.data_.columns.tolist()))
        else:
            values = self._fit_components(values, whole_number("pca", self.pca))
        if not isinstance(self.stepwise, bool | np.bool_):
            raise InputError("stepwise is True or False. To limit the count, add max_variables.")
        if self.stepwise:
            self.selected_ = self._select(values[codes >= 0], codes[codes >= 0], own_covariances)
            self.variables_ = [self.variables_[j] for j in self.selected_]
            return values.take(self.selected_, axis=1)
        if self.max_variables is not None:
            raise InputError("max_variables limits stepwise selection: add stepwise (--stepwise).")
        return values

    def _takes_gaps(self) -> bool:
        return False

    @one_blas_thread()
    def _fit_components(self, values: Floats, count: int) -> Floats:
        self.pca_mean_ = np.einsum("ij->j", values) / len(values)
        centred = values - self.pca_mean_
        variances, self.pca_axes_ = principal_axes(centred, count)
        if len(variances) < count:
            raise InputError(
                f"pca is {count}, and these rows have {len(variances)} principal components "
                f"(n_samples = {len(values)}, n_features = {values.shape[1]}). Ask for fewer."
            )
        self.pca_variance_share_ = float(variances[:count].sum() / variances.sum())
        self.variables_ = [f"PC{a + 1}" for a in range(count)]
        return np.asarray(centred @ self.pca_axes_)

    @one_blas_thread()
    def _select(self, values: Floats, codes: Ints, own_covariances: bool) -> Ints:
        sizes = self.class_sizes_
        if len(sizes) < 2:
            raise InputError("Stepwise selection needs at least 2 classes, and there is 1 class.")
        degrees = sizes.min() - 1 if own_covariances else sizes.sum() - len(sizes)
        most = max(1, degrees // 2)  # A covariance needs spare rows to be of any use.
        if self.max_variables is not None:
            most = min(most, whole_number("max_variables", self.max_variables))
        return np.array(stepwise.choose_variables(Classes(values, codes, sizes), most))

    def _reduce(self, values: Floats) -> Floats:
        if self.pca_mean_ is not None and self.pca_axes_ is not None:
            values = project(values, self.pca_mean_, self.pca_axes_, self.n_jobs)
        return values if self.selected_ is None else values.take(self.selected_, axis=1)

    def _training_variables(self) -> Floats:
        return self.variables_of(self.training_table())

    def _is_reduced(self) -> bool:
        return self.pca_axes_ is not None or self.selected_ is not None

    def _weights_on_columns(self, weights: Floats) -> Floats:
        """The same linear function of the variables, as weights on the columns in their units."""
        if self.selected_ is not None:
            n_candidates = (self.data_ if self.pca_axes_ is None else self.pca_axes_).shape[1]
            chosen, weights = weights, np.zeros(n_candidates)
            weights[self.selected_] = chosen
        if self.pca_axes_ is not None:
            weights = self.pca_axes_ @ weights
        return weights if self.scale_ is None else weights / self.scale_

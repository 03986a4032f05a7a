"""What a Gaussian mixture can do once it has parameters."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema
from mixreg.arrays import Floats, Ints
from mixreg.chunked import ChunkedClusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import as_frame, is_chunked, numeric_values
from mixreg.references import Reference
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_number
from mixreg_gmm.analyses.directions import Kernels, direction_names
from mixreg_gmm.em import diagonal_matrices, mixture_of
from mixreg_gmm.kernels.strips import Evaluation, Strips
from mixreg_gmm.model import sample
from mixreg_gmm.state import Parameters

_MOST_COLUMNS_IN_PAIRS = 6


class FittedMixture(ChunkedClusterer):
    """Prediction, densities, imputation and sampling. New rows may have gaps."""

    schema = Schema(
        parameters="structure_ noise_weight_ noise_volume_ converged_",
        results="n_components_ n_iter_ weights_ means_ covariances_ variances_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "classification": "mixreg_gmm.plots.components:draw_classification",
        "uncertainty": "mixreg_gmm.plots.components:draw_uncertainty",
        "density": "mixreg_gmm.plots.components:draw_density",
        "projection": "mixreg_gmm.plots.components:draw_projection",
    }

    random_state: Seed
    n_jobs: int | None
    structure_: str
    weights_: Floats
    means_: Floats
    covariances_: Floats
    variances_: Floats
    noise_weight_: float | None
    noise_volume_: float | None
    uncertainty_: Floats
    sample_weight_: Floats | None

    def __dir__(self) -> Iterable[str]:
        """scikit-learn's own works out every property, and some take long."""
        return object.__dir__(self)

    if not TYPE_CHECKING:  # It would hide misspelt attributes.

        def __getattr__(self, name):
            """A fit keeps ``covariances_``, or ``variances_`` alone if those would be large."""
            if name == "variances_" and "covariances_" in vars(self):
                return self.covariances_.diagonal(axis1=1, axis2=2)
            if name == "covariances_" and "variances_" in vars(self):
                return diagonal_matrices(self.variances_)
            return object.__getattribute__(self, name)  # Raises what a property raised.

    @property
    def distance_based(self) -> bool:
        return False

    def mixture(self) -> Parameters:
        """The parameters as `mixreg_gmm.em` takes them."""
        check_is_fitted(self)
        covariances = self.covariances_ if self.structure_ == "full" else self.variances_
        proportions = np.append(self.weights_, self.noise_weight_ or 0.0)
        return mixture_of(proportions, self.means_, covariances, self.noise_volume_ or math.inf)

    def training_values(self) -> Floats:
        """The rows that were fitted, in the fitted units."""
        check_is_fitted(self)
        if self.is_sampled:
            raise InputError("This analysis needs every row in memory, and the fit was to chunks.")
        return self.to_model_units(numeric_values(self.data_, allow_gaps=True))

    def predict(self, X: Any) -> Any:
        """Each row's most probable component, from 0; -1 for noise or no data. Lazy for Dask."""
        if is_chunked(X):
            return self.predict_chunks(X)
        return Strips(self.read_new(X, allow_gaps=True)).classify(self.mixture(), self.n_jobs)[0]

    def predict_proba(self, X: Any) -> Floats:
        """The n x G posterior probabilities, and a last column for noise if it was fitted."""
        posteriors = self._evaluate(X).posteriors
        return posteriors if self.noise_weight_ is not None else posteriors[:, :-1].copy()

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row's observed values; of their z-scores, if standardised."""
        return self._evaluate(X).log_density

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(self.score_samples(X).mean())

    def impute(self, X: Any) -> Any:
        """A copy of ``X`` with each gap replaced by its mean given the rest of its row."""
        expected = self.to_data_units(self._evaluate(X).expected)
        filled = as_frame(X).copy()
        for name, column in zip(self.match_columns(X).columns, expected.T, strict=True):
            observed = filled[name].to_numpy(np.float64, na_value=np.nan)
            if np.isnan(observed).any():
                filled[name] = np.where(np.isnan(observed), column, observed)
        return filled if isinstance(X, pd.DataFrame) else filled.to_numpy(np.float64)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Floats, Ints]:
        """Random rows in the data's units, and their components. The seed defaults to the fit's."""
        check_is_fitted(self)
        stream = random_stream(self.random_state if random_state is None else random_state)
        n = whole_number("n_samples", n_samples)
        values, labels = sample(self.mixture(), n, stream.generator())
        return self.to_data_units(values), labels

    @one_blas_thread()
    def projection(self) -> pd.DataFrame:
        """The rows on the plane that separates the components best."""
        kernels = Kernels.of(self, to_draw=True)
        plane = kernels.plane()
        names = direction_names(plane.shape[1])
        return pd.DataFrame(kernels.centred @ plane, self.data_.index, names)

    def plot_kinds(self) -> list[str]:
        """With many columns, the projection takes the place of the pairs of columns."""
        check_is_fitted(self)
        wide = self.data_.shape[1] > _MOST_COLUMNS_IN_PAIRS and len(self.weights_) > 0
        return ["projection"] if wide else ["classification", "uncertainty", "density"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _evaluate(self, X: Any) -> Evaluation:
        return Strips(self.read_new(X, allow_gaps=True)).evaluate(self.mixture(), self.n_jobs)

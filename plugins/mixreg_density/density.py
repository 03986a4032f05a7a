"""`DensityMclust`: a mixture used as a density estimate."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Bools, Floats
from mixreg.data.inputs import is_chunked
from mixreg.references import Reference
from mixreg.words import counted
from mixreg_gmm.estimator import Mclust

_HALVINGS = 100  # Enough for a component 1e15 times narrower than the mixture.
_SUMMARY_LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)


class DensityMclust(Mclust):
    __doc__ = "A density estimate, in the data's own units.\n\n    " + (Mclust.__doc__ or "")

    schema = Schema(rows="density_")
    plots: ClassVar[Mapping[str, Reference]] = {
        **Mclust.plots,
        "regions": "mixreg_density.plots:draw_regions",
        "diagnostic": "mixreg_density.plots:draw_diagnostic",
    }

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Search for the best mixture; `density_` is its density at each row."""
        if is_chunked(X):
            raise InputError("DensityMclust needs the table in memory. Mclust takes a Dask table.")
        super().fit(X, sample_weight=sample_weight)
        self.density_ = self.density(X)
        return self

    def density(self, X: Any) -> Floats:
        """The density at each row; for a row with gaps, that of its observed columns."""
        log_density = self.score_samples(X)
        if self.scale_ is not None:
            log_density -= self.match_columns(X).notna().to_numpy() @ np.log(self.scale_)
        return np.exp(log_density)

    def region_levels(self, probabilities: Any = (0.25, 0.5, 0.75)) -> Floats:
        """The densities above which these shares of the complete rows lie (Hyndman 1996)."""
        check_is_fitted(self)
        complete = self.data_.notna().all(axis=1).to_numpy()
        if not complete.any():
            raise InputError("Highest-density regions need some rows without gaps.")
        levels, densities = 1 - _probabilities(probabilities), self.density_[complete]
        if self.sample_weight_ is None:
            return np.asarray(np.quantile(densities, levels))
        weights = self.sample_weight_[complete]
        return np.asarray(np.quantile(densities, levels, weights=weights, method="inverted_cdf"))

    def in_region(self, X: Any, probability: float = 0.95) -> Bools:
        """Whether each complete row lies in the smallest region that holds ``probability``."""
        self.read_new(X)
        return np.asarray(self.density(X) >= self.region_levels(probability))

    def cdf(self, values: Any) -> Floats:
        """For one column: the probability of a value up to each of ``values``."""
        means, spreads = self._line()
        at = np.asarray(values, dtype=np.float64)
        at = at[:, 0] if at.ndim == 2 and at.shape[1] == 1 else at
        return np.asarray(special.ndtr((at[..., None] - means) / spreads) @ self.weights_)

    def quantile(self, probabilities: Any) -> Floats:
        """For one column: the inverse of `cdf`."""
        (means, spreads), wanted = self._line(), _probabilities(probabilities)
        # The mixture's quantile lies among those of its components.
        own = means + spreads * special.ndtri(wanted.reshape(-1, 1))
        low, high = own.min(axis=1), own.max(axis=1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            below = self.cdf(middle) < wanted.ravel()
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return np.asarray(high.reshape(wanted.shape))

    def summary(self) -> Summary:
        summary = super().summary()
        summary.title = "Density estimate"
        summary.headline = (
            f"The density is a mixture of {counted(self.n_components_, 'Gaussian component')}, "
            f"with covariance model {self.model_name_}."
        )
        summary.notes = [note for note in summary.notes if "ModalClust" not in note]
        if self._is_line():
            index = pd.Index([f"{level:.1%}" for level in _SUMMARY_LEVELS])
            summary.tables["Quantiles"] = pd.DataFrame(
                {"value": self.quantile(_SUMMARY_LEVELS)}, index
            )
        return summary

    def row_results(self) -> pd.DataFrame:
        return super().row_results().assign(density=self.density_)

    def plot_kinds(self) -> list[str]:
        others = [kind for kind in super().plot_kinds() if kind in ("bic", "icl")]
        if self._is_line():
            others.insert(0, "diagnostic")
        return ["density", "regions", *others]

    def _is_line(self) -> bool:
        return self.means_.shape[1] == 1 and self.noise_weight_ is None

    def _line(self) -> tuple[Floats, Floats]:
        """The components' means and standard deviations, in the data's units."""
        check_is_fitted(self)
        if not self._is_line():
            raise InputError("The distribution function needs a fit to one column, without noise.")
        scale = 1.0 if self.scale_ is None else self.scale_
        return self.to_data_units(self.means_)[:, 0], np.sqrt(self.covariances_[:, 0, 0]) * scale


def _probabilities(values: Any) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not ((array >= 0) & (array <= 1)).all():
        raise InputError(f"Probabilities must lie between 0 and 1, not {values!r}.")
    return array

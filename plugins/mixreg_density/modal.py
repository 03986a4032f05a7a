"""`ModalClust`: clusters as the hills of a fitted mixture."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import Clusterer, InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.limits import require_memory
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import positive_number
from mixreg.words import counted
from mixreg_gmm.analyses.modes import Landscape
from mixreg_gmm.estimator import Mclust

_REFERENCE = (
    "Li, J., Ray, S. and Lindsay, B. G. (2007). A nonparametric statistical approach to "
    "clustering via mode identification. Journal of Machine Learning Research, 8, 1687-1723."
)


class ModalClust(Clusterer):
    """Joins the components of a mixture that share a hill, so that a cluster can be any shape.

    Parameters
    ----------
    n_components : int or iterable of int, optional
        The mixture's number of components, or several; by default from 1 until BIC has peaked.
    models : str or iterable of str, optional
        Its covariance model, or several; by default all that suit the table.
    valley : float, default=0.3
        Two modes are separate clusters if the density between them falls to this share of the lower
        one, with a margin for chance; 1 keeps every mode.
    n_init : int, optional
        The starts for every cell of the mixture's search, as in `Mclust`.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts; by default, fractions are.
    standardize : bool, default=False
        Fit z-scores.
    random_state : int, RandomState or RRandom, default=1
        The seed of the mixture's start.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    mixture_ : Mclust
        The fitted mixture.
    modes_ : ndarray of shape (n_clusters, n_columns)
        The summit of each cluster in the mixture's columns and the data's units, largest first.
    component_labels_ : ndarray of shape (n_components,)
        The cluster of each component, from 0.
    """

    schema = Schema(parameters="n_clusters_ weights_", results="mixture_ modes_ component_labels_")
    plots: ClassVar[Mapping[str, Reference]] = {"modes": "mixreg_density.plots:draw_modes"}

    def __init__(
        self,
        n_components: int | Iterable[int] | None = None,
        models: str | Iterable[str] | None = None,
        *,
        valley: float = 0.3,
        n_init: int | None = None,
        sampling_weights: bool | None = None,
        standardize: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.models = models
        self.valley = valley
        self.n_init = n_init
        self.sampling_weights = sampling_weights
        self.standardize = standardize
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def distance_based(self) -> bool:
        return False

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the mixture, and climb from each component's mean to its mode."""
        if positive_number("valley", self.valley) > 1:
            raise InputError(f"valley must be at most 1, not {self.valley!r}.")
        self.read_training(X, allow_gaps=True, sample_weight=sample_weight)
        require_memory(4000 * self.data_.shape[1] ** 2, "Finding modes", "Use fewer columns.")
        settings = {name: value for name, value in self.get_params().items() if name != "valley"}
        self.mixture_ = Mclust(**settings).fit(self.data_, sample_weight=sample_weight)
        landscape = Landscape(self.mixture_.mixture())
        tops = landscape.hills(self.valley, self.mixture_.n_observations_)
        shares = np.bincount(tops, self.mixture_.weights_)
        order = np.argsort(-shares, kind="stable")[: len(set(tops.tolist()))]
        self.n_clusters_, self.weights_ = len(order), shares[order]
        self.component_labels_ = (tops[:, None] == order).argmax(axis=1)
        self.modes_ = self.mixture_.to_data_units(landscape.summits[order])
        posteriors = self.predict_proba(X)
        empty = np.isnan(self.mixture_.uncertainty_)
        self.uncertainty_ = np.where(empty, np.nan, np.maximum(1 - posteriors.max(axis=1), 0))
        self.set_labels(posteriors.argmax(axis=1), self.n_clusters_, empty=empty)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The posterior probabilities of each cluster's components, added up."""
        columns = self.match_columns(X)
        of_components = self.mixture_.predict_proba(columns)
        return np.asarray(of_components @ np.eye(self.n_clusters_)[self.component_labels_])

    def predict(self, X: Any) -> Ints:
        """The most probable cluster of each row, from 0; -1 if it has no data."""
        empty = self.match_columns(X).isna().all(axis=1)
        return np.where(empty, -1, self.predict_proba(X).argmax(axis=1))

    def summary(self) -> Summary:
        summary, mixture, k = super().summary(), self.mixture_, self.n_clusters_
        summary.title = "Modal clustering"
        summary.headline = (
            f"A {mixture.model_name_} mixture of {counted(mixture.n_components_, 'component')} "
            f"has {counted(k, 'distinct mode')}."
        )
        summary.tables["Clusters"]["proportion"] = self.weights_
        summary.tables["Clusters"]["components"] = np.bincount(self.component_labels_)
        numbers = pd.RangeIndex(1, k + 1, name="cluster")
        summary.tables["Modes"] = pd.DataFrame(self.modes_.T, mixture.data_.columns, numbers)
        inner = mixture.summary()
        summary.notes += [n for n in inner.notes if "r_compat" not in n and "ModalClust" not in n]
        if len(unused := self.data_.columns.difference(mixture.data_.columns)):
            summary.notes.append(
                f"Left out, as the others determine it: {', '.join(map(str, unused))}."
            )
        summary.methods = (
            f"{inner.methods} Components were joined if their means climbed to one mode by modal "
            f"EM (Li et al. 2007), or if the density between them was not clearly below "
            f"{self.valley:g} of the lower mode's."
        )
        summary.references += [*inner.references, _REFERENCE]
        return summary

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""`BayesianMixture`: scikit-learn's variational mixture, with only the components that it uses."""

from typing import Any, Self

import numpy as np
from sklearn.mixture import BayesianGaussianMixture

from mixreg import InputError, Summary
from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import one_blas_thread
from mixreg.compute.rmath import centre_and_scale
from mixreg.limits import require_memory
from mixreg.rrandom import Seed
from mixreg.settings import choice, positive_number, whole_number
from mixreg.words import counted
from mixreg_gmm.describe import component_tables
from mixreg_gmm.estimator import Mclust
from mixreg_gmm.fitted import FittedMixture
from mixreg_gmm.kernels.strips import Strips

_SCIKIT_LEARN = (
    "Pedregosa, F. et al. (2011). Scikit-learn: Machine learning in Python. "
    "Journal of Machine Learning Research, 12, 2825-2830."
)
_REFERENCE = (
    "Blei, D. M. and Jordan, M. I. (2006). Variational inference for Dirichlet process mixtures. "
    "Bayesian Analysis, 1(1), 121-143."
)
_FEWEST_OFFERED = 10
_LEAST_SHARE, _ENOUGH_ROWS = 0.02, 50
_REACH_OF_START = 10  # In standard deviations: rows further out would take up its groups.
_FAR = 20  # In widths of the middle 80% of a column, beyond that middle.


def _warm_start(inner: Any, scores: Floats, labels: Ints) -> None:
    """Set ``inner`` to the posterior of given groups, with its other components empty.

    scikit-learn's own starts fill them all. This is the normal-Wishart update, for a prior with
    mean 0, precision 1, d degrees of freedom and the identity as its scale.
    """
    d, counts = scores.shape[1], np.bincount(labels, minlength=inner.n_components)
    order = np.argsort(-counts, kind="stable")  # Stick-breaking expects the largest group first.
    groups, sizes = [scores[labels == k] for k in order], counts[order].astype(float)
    sums = np.array([rows.sum(axis=0) for rows in groups])
    means, degrees = sums / (1 + sizes[:, None]), d + sizes
    scales = np.array([r.T @ r + (1 + inner.reg_covar * len(r)) * np.eye(d) for r in groups])
    scales -= sums[:, :, None] * means[:, None]
    if inner.covariance_type == "tied":
        scales, degrees = scales.mean(axis=0), degrees.mean()
    covariances = scales / np.asarray(degrees)[..., None, None]
    if inner.covariance_type == "diag":
        inner.precisions_cholesky_ = covariances.diagonal(axis1=1, axis2=2) ** -0.5
    else:
        inner.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(covariances)).mT
    later = sizes.sum() - sizes.cumsum()
    inner.weight_concentration_ = 1 + sizes, inner.weight_concentration_prior + later
    inner.mean_precision_, inner.means_, inner.degrees_of_freedom_ = 1 + sizes, means, degrees
    inner.converged_, inner.lower_bound_ = False, -np.inf


class BayesianMixture(FittedMixture):
    """A Dirichlet-process mixture of Gaussians, which empties the components it does not need.

    It starts from the partition that BIC chooses. Components left with under 2% of the rows, and
    under 50 rows, are dropped. The result does not depend on the columns' units.

    Parameters
    ----------
    n_components : int, optional
        The most components; by default two more than BIC chooses, and at least 10.
    covariance_type : {"full", "tied", "diag"}, default="full"
        The components' covariances: full, tied or diag.
    concentration : float, optional
        The prior's taste for more components; by default 1 / n_components.
    n_init : int, optional
        The starts for every cell of the search that gives the first partition, as in `Mclust`.
    max_iter : int, default=2000
        The most iterations from one start.
    standardize : bool, default=False
        Report the parameters as z-scores.
    random_state : int, RandomState or RRandom, default=1
        The seed.
    """

    n_jobs = None

    def __init__(
        self,
        n_components: int | None = None,
        *,
        covariance_type: str = "full",
        concentration: float | None = None,
        n_init: int | None = None,
        max_iter: int = 2000,
        standardize: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.concentration = concentration
        self.n_init = n_init
        self.max_iter = max_iter
        self.standardize = standardize
        self.random_state = random_state

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to complete rows."""
        values = self.read_training(X, standardize=self.standardize)
        n, d = values.shape
        kind = choice("covariance_type", self.covariance_type, ("full", "tied", "diag"))
        asked = self.n_components
        most = min(_FEWEST_OFFERED if asked is None else whole_number("n_components", asked), n)
        require_memory(64 * most * d**2, "This mixture", "Use fewer columns.")
        scores, centre, scale = _robust_scores(values)
        start = self._start(scores, None if asked is None else range(1, most + 1))
        if asked is None:
            most = min(max(most, int(start.max()) + 3), n)
        given = self.concentration
        inner = BayesianGaussianMixture(
            n_components=most,
            covariance_type=kind,
            weight_concentration_prior=(
                1 / most if given is None else positive_number("concentration", given)
            ),
            mean_prior=np.zeros(d),
            covariance_prior=np.ones(d) if kind == "diag" else np.eye(d),
            max_iter=whole_number("max_iter", self.max_iter),
            warm_start=True,
        )
        _warm_start(inner, scores, start)
        sizes = np.bincount(inner.fit_predict(scores))
        enough = min(_LEAST_SHARE * n, _ENOUGH_ROWS, sizes.max())
        kept = np.argsort(-sizes, kind="stable")[: (sizes >= enough).sum()]
        covariances = (
            inner.covariances_[:, None] * np.eye(d) if kind == "diag" else inner.covariances_
        )
        covariances = np.broadcast_to(covariances, (inner.n_components, d, d))

        self.n_components_, self.structure_ = len(kept), "diagonal" if kind == "diag" else "full"
        self.weights_ = inner.weights_[kept] / inner.weights_[kept].sum()
        self.means_ = inner.means_[kept] * scale + centre
        self.covariances_ = covariances[kept] * np.outer(scale, scale)
        self.noise_weight_ = self.noise_volume_ = None
        self.n_iter_, self.converged_ = int(inner.n_iter_), bool(inner.converged_)
        labels, self.uncertainty_ = Strips(values).classify(self.mixture())
        self.set_labels(labels, self.n_components_)
        return self

    def _start(self, scores: Floats, counts: range | None) -> Ints:
        """The partition that BIC chooses. From k-means, spare components often fail to empty."""
        n, d = scores.shape
        models = ["E", "V"] if d == 1 else ["EII", "EEI"]
        if n > d > 1:
            models += ["EEE", "VVV"]
        search = Mclust(counts, models, n_init=self.n_init, random_state=self.random_state)
        return search.fit(scores.clip(-_REACH_OF_START, _REACH_OF_START)).labels_

    def summary(self) -> Summary:
        summary, k = super().summary(), self.n_components_
        summary.title = "Bayesian Gaussian mixture"
        limit = "" if self.n_components is None else f" at most {self.n_components:.0f}"
        summary.headline = (
            f"Of{limit} components, the data use {k}."
            if limit
            else f"The data use {counted(k, 'component')}."
        )
        summary.facts["Iterations"] = self.n_iter_
        component_tables(self, summary)
        if k == self.n_components:
            summary.notes.append("Every component is in use; a higher n_components may find more.")
        if not self.converged_:
            summary.notes.append("The fit had not converged; raise max_iter.")
        summary.methods = (
            f"A Dirichlet-process mixture of{limit} Gaussians with "
            f"{self.covariance_type} covariances was fitted to the standardised variables by "
            "variational inference (Blei and Jordan 2006), in scikit-learn "
            "(Pedregosa et al. 2011), "
            "starting from the maximum-likelihood mixture with the highest BIC."
        )
        summary.references += [_REFERENCE, _SCIKIT_LEARN]
        return summary

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags

    def read_new(self, X: Any, *, allow_gaps: bool = False) -> Floats:
        return super().read_new(X)


def _robust_scores(values: Floats) -> tuple[Floats, Floats, Floats]:
    """z-scores, centres and scales that ignore far values, which would make the prior too wide."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    reach = np.where(high > low, _FAR * (high - low), np.inf)
    far = (values < low - reach) | (values > high + reach)
    centre, scale = centre_and_scale(np.where(far, np.nan, values))
    if not scale.all():
        raise InputError("A column's values are too small to square. Rescale it, or take logs.")
    # Beyond this, a covariance matrix loses its smaller axes to rounding.
    return ((values - centre) / scale).clip(-1e5, 1e5), centre, scale

"""The interface that every mixture has."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema
from mixreg.arrays import Floats
from mixreg.base import Clusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.mixture import resampling
from mixreg.rrandom import RRandom, Seed, random_stream
from mixreg.settings import choice, repeats


class BaseMixture(Clusterer):
    """A mixture that was fitted by maximum likelihood.

    Each also has ``predict``, ``predict_proba``, ``score_samples``, ``sample``,
    ``bootstrap_test`` and ``three_step``.

    Attributes
    ----------
    n_components_, n_parameters_ : int
        The size of the chosen model.
    loglik_, bic_, entropy_ : float
        Its log-likelihood, BIC and relative entropy.
    weights_, weight_errors_ : ndarray of shape (n_components_,)
        The classes' shares, and their standard errors.
    posteriors_ : ndarray of shape (n_rows, n_components_)
        Each row's class probabilities.
    estimates_ : DataFrame
        The columns class, variable, parameter, estimate, se, lower and upper (95%).
    criteria_ : DataFrame
        A row for each number of classes that has a fit.
    failures_ : dict
        For each model that has no fit, the reason.
    maxima_ : DataFrame
        The log-likelihoods that the chosen model's starts reached, and how often.
    """

    schema = Schema(results="n_components_ n_parameters_ loglik_ bic_ weights_ failures_")

    random_state: Seed
    n_jobs: int | None
    n_components_: int
    weights_: Floats
    sampling_weights_: bool = False

    if TYPE_CHECKING:

        def score_samples(self, X: Any) -> Floats: ...

    @property
    def distance_based(self) -> bool:
        return False

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of ``score_samples``; ``y`` is ignored."""
        return float(self.score_samples(X).mean())

    @one_blas_thread()
    def resample(
        self, kind: str = "nonparametric", n_replicates: int = 999, *, random_state: Seed = None
    ) -> resampling.Resampled:
        """Standard errors and intervals for the estimates, by refitting.

        Parameters
        ----------
        kind : {"nonparametric", "weighted", "parametric", "jackknife"}
            The kind of bootstrap, or the jackknife.
        n_replicates : int
            The number of refits. The jackknife makes one for each row.
        random_state : int, optional
            The seed; by default the fit's.

        Returns
        -------
        Resampled
            Its ``table()`` has the errors and intervals.
        """
        check_is_fitted(self)
        kind = choice("kind", kind, resampling.KINDS)
        effort = self._effort(repeats("n_replicates", n_replicates, 2), random_state)
        fit, labels = self._refittable()
        return resampling.resample(fit, kind, labels, effort, self.sampling_weights_)

    def _refittable(self) -> tuple[resampling.Fit, pd.Index]:
        """The chosen model on the training rows, and a label for each of its `reported`."""
        raise NotImplementedError

    def _require_simple_sample(self) -> None:
        if self.sampling_weights_:
            raise InputError(
                "The bootstrap test assumes a simple random sample, so it cannot be used with "
                "sampling_weights. If the weights count rows, set sampling_weights=False."
            )

    def _stream(self, random_state: Seed) -> RRandom:
        return random_stream(self.random_state if random_state is None else random_state)

    def _effort(self, n_replicates: int, random_state: Seed) -> resampling.Effort:
        max_iter = self.get_params()["max_iter"] or 10_000
        return resampling.Effort(n_replicates, max_iter, self._stream(random_state), self.n_jobs)

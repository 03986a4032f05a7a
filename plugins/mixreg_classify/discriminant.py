"""What linear and quadratic discriminant analysis share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import choice
from mixreg_classify.covariances import Classes
from mixreg_classify.distances import most_probable, n_near_ties, posteriors
from mixreg_classify.per_class import class_priors
from mixreg_classify.posterior import PosteriorClassifier
from mixreg_classify.ties import draw_winners

_NEAR_TIE = 1e-5


class Discriminant(PosteriorClassifier):
    """Gaussian classes.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    means_ : ndarray of shape (n_classes, n_variables)
        The class means.
    """

    schema = Schema(results="priors_ means_")
    priors: Any
    method: str
    r_compat: bool
    random_state: Seed

    def class_codes_at(self, variables: Floats) -> Ints:
        if self.r_compat:
            return super().class_codes_at(variables)
        return most_probable(self._distances(variables), self._log_weights())

    def leave_one_out(self) -> pd.DataFrame | None:
        """Each row's class and posteriors without it, in closed form, with the priors held.

        None with ``pca`` or ``stepwise``, which must be refitted: use `mixreg.cross_validate`.
        """
        check_is_fitted(self)
        if self._is_reduced() or not self._has_closed_form():
            return None
        distances = self._held_out_distances(self._training_variables())
        return self._table(posteriors(distances, self._log_weights()), self.data_.index)

    def summary(self) -> Summary:
        summary = super().summary()
        summary.tables["Classes"]["prior"] = self.priors_
        means = pd.DataFrame(self.means_.T, self.variables_, self.class_index())
        summary.tables["Class means"] = means
        if not self.r_compat and (
            n_tied := n_near_ties(self._posteriors(self._training_variables()), _NEAR_TIE)
        ):
            summary.notes.append(
                f"Rows whose best classes nearly tie: {n_tied}. They go to the more probable "
                "class, where R would draw one at random."
            )
        return summary

    def _read_classes(self, X: Any, y: Any, *, own_covariances: bool) -> Classes:
        variables = self._read(X, y, own_covariances=own_covariances)
        classes = Classes(variables, self.class_codes_, self.class_sizes_)
        self.priors_ = class_priors(self.priors, self)
        self.means_ = classes.means
        return classes

    def _lost_per_class(self) -> int:
        """The degrees of freedom that a covariance's divisor gives up for each mean."""
        return int(choice("method", self.method, ["moment", "mle"]) == "moment")

    def _has_closed_form(self) -> bool:
        raise NotImplementedError

    def _distances(self, variables: Floats) -> Floats:
        raise NotImplementedError

    def _held_out_distances(self, variables: Floats) -> Floats:
        raise NotImplementedError

    def _log_weights(self) -> Floats:
        """A class's posterior is proportional to exp(log weight − squared distance / 2)."""
        return np.log(self.priors_)

    def _posteriors(self, variables: Floats) -> Floats:
        return posteriors(self._distances(variables), self._log_weights())

    def _winners(self, posteriors: Floats) -> Ints:
        if not self.r_compat:
            return super()._winners(posteriors)
        slack = _NEAR_TIE * posteriors.max(axis=1)
        return draw_winners(posteriors, slack, random_stream(self.random_state), from_zero=False)

"""Classifiers whose classes are made of the components of one Gaussian mixture."""

import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg_classify.labelled_em import Choice
from mixreg_classify.posterior import PosteriorClassifier
from mixreg_gmm.em import Control, full_covariances, mixture_of
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.problem import Problem
from mixreg_gmm.state import Parameters


class MixtureClassifier(PosteriorClassifier):
    """Rows may have gaps, unless the variables are reduced.

    Attributes
    ----------
    priors_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    component_classes_ : ndarray of shape (n_components,)
        Each component's position in ``classes_``.
    weights_ : ndarray of shape (n_components,)
        Each component's share of its class.
    means_ : ndarray of shape (n_components, n_variables)
        Each component's mean.
    covariances_ : ndarray of shape (n_components, n_variables, n_variables)
        Without the last axis, if all are diagonal.
    loglik_, bic_ : float
        As in mclust, where a higher BIC is better.
    n_parameters_ : int
        The number that BIC counts.
    """

    schema = Schema(
        parameters="differences_",
        results="priors_ component_classes_ weights_ means_ covariances_ loglik_ n_parameters_ "
        "bic_ bic_table_",
    )
    plots: ClassVar = {
        "classes": "mixreg_classify.plots.classes:classes",
        "bic": "mixreg_classify.plots.mixtures:bic",
        "regions": "mixreg_classify.plots.classes:regions",
    }
    leave_one_out_up_to: ClassVar[int] = 20

    r_compat: bool
    bic_table_: pd.DataFrame
    differences_: list[str]

    def _group_sizes(self) -> Floats:
        """A class of many rows may have a component of one."""
        sizes = self.priors_ * len(self.data_) if self.learns_from_unlabelled else self.class_sizes_
        return np.round(self.weights_ * sizes[self.component_classes_])

    def mixture(self) -> Parameters:
        """The parameters as `mixreg_gmm.em` takes them."""
        check_is_fitted(self)
        return self._mixture(self.priors_)

    def summary(self) -> Summary:
        summary = super().summary()
        summary.facts["Log-likelihood"] = self.loglik_
        summary.facts["Parameters"] = self.n_parameters_
        summary.facts["BIC (higher is better)"] = self.bic_
        summary.tables["Classes"]["prior"] = self.priors_
        names = self.class_index()[self.component_classes_]
        if not names.is_unique:
            numbers = names.to_series().groupby(names).cumcount() + 1
            names = pd.Index([f"{name} {number}" for name, number in numbers.items()])
        summary.tables["Means"] = pd.DataFrame(self.means_.T, self.variables_, names)
        if self.differences_:
            summary.notes.append(f"Unlike in R's mclust: {'; '.join(self.differences_)}.")
        return summary

    def _takes_gaps(self) -> bool:
        return self.pca is None and not self.stepwise

    def _problem(self, values: Floats, what: str, prior: bool = False) -> Problem:
        """EM's view of the rows of ``what``."""
        if (unseen := np.isnan(values[0])).any() and (unseen := np.isnan(values).all(axis=0)).any():
            name = self.variables_[unseen.argmax()]
            raise InputError(f"Column {name!r} has no value in {what}. Drop it, or fill it in.")
        rows, control = Strips(values), Control(n_jobs=self.n_jobs)
        return Problem(rows, control, names=self.variables_, r_compat=self.r_compat, prior=prior)

    def _store_components(self, mixtures: list[Parameters], classes: Ints) -> None:
        """Join the components of ``mixtures``, whose classes are ``classes``."""
        self.component_classes_ = classes
        shares = np.concatenate([mixture.proportions[:-1] for mixture in mixtures])
        self.weights_ = shares / np.bincount(classes, shares)[classes]
        self.means_ = np.concatenate([mixture.means for mixture in mixtures])
        if all(mixture.covariances.shape[2] == 1 for mixture in mixtures):
            self.covariances_ = np.concatenate([each.covariances[:, :, 0] for each in mixtures])
        else:
            self.covariances_ = np.concatenate(list(map(full_covariances, mixtures)))

    def _store_criteria(self, loglik: float, n_parameters: int) -> None:
        self.loglik_, self.n_parameters_ = loglik, n_parameters
        self.bic_ = 2 * loglik - n_parameters * math.log(len(self.data_))

    def _store_choice(self, chosen: Choice) -> None:
        self._store_components([chosen.mixture], np.arange(len(chosen.mixture.means)))
        self._store_criteria(chosen.loglik, chosen.n_parameters)
        self.bic_table_, self.differences_ = chosen.bic_table, chosen.differences

    def _mixture(self, priors: Floats) -> Parameters:
        proportions = self.weights_ * priors[self.component_classes_]
        return mixture_of(proportions, self.means_, self.covariances_)

    def _posteriors(self, variables: Floats) -> Floats:
        by_component = Strips(variables).evaluate(self.mixture(), self.n_jobs).posteriors[:, :-1]
        membership = np.eye(len(self.classes_))[self.component_classes_]
        return np.asarray(by_component @ membership)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps()
        return tags

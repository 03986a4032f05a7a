"""Classification from partly labelled data."""

from typing import Any, ClassVar, Self

import numpy as np

from mixreg import Summary
from mixreg_classify import citations
from mixreg_classify.labelled_em import choose_model
from mixreg_classify.mixture import MixtureClassifier
from mixreg_gmm import grid


class MclustSSC(MixtureClassifier):
    """One Gaussian for each class, fitted to labelled and unlabelled rows, as ``MclustSSC`` in R.

    A row is unlabelled if its label is missing: None, NaN or an empty cell.

    models : A covariance model such as VVV, or several to choose from (default: all).
    {reduction}
    r_compat : Give R's result to the digit, without mixreg's corrections.

    Attributes
    ----------
    model_name_, bic_table_ : the chosen covariance model, and the BIC of each.
    transduction_ : each training row's label, or its most probable class if it has none.
    """

    row_attributes = ("transduction_",)
    learns_from_unlabelled: ClassVar[bool] = True

    def __init__(
        self,
        models: Any = None,
        *,
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
    ) -> None:
        self.models = models
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to all the rows of ``X``. ``y`` has the classes that are known."""
        values = self._read(X, y, own_covariances=False)
        problem, codes = self._problem(values, "any row"), self.class_codes_
        models = grid.covariance_models(self.models, problem.n, problem.d, r_compat=self.r_compat)
        chosen, n_classes = (
            choose_model(problem, models, codes, score_labels=True),
            len(self.classes_),
        )
        self._store_components([chosen.mixture], np.arange(n_classes))
        self._store_criteria(chosen.loglik, problem.n_parameters(chosen.model, n_classes))
        self.priors_, self.model_name_ = chosen.mixture.proportions[:-1], chosen.model.name
        self.bic_table_, self.differences_ = chosen.bic_table, chosen.differences
        self.n_unlabelled_ = int((codes < 0).sum())
        self.transduction_ = self.classes_[np.where(codes < 0, self.class_codes_at(values), codes)]
        return self

    def summary(self) -> Summary:
        summary = super().summary()
        n_labelled = len(self.data_) - self.n_unlabelled_
        rows = f"{n_labelled:,} labelled and {self.n_unlabelled_:,} unlabelled rows"
        summary.title = "Semi-supervised classification"
        summary.headline = f"Covariance model {self.model_name_}, fitted to {rows}."
        given = self.transduction_[self.class_codes_ < 0]
        counts = [int((given == each).sum()) for each in self.classes_]
        summary.tables["Classes"].insert(1, "unlabelled rows assigned", counts)
        if "-1" in self.class_index():
            summary.notes.append("The label -1 is a class. Only a missing label means unlabelled.")
        summary.methods += (
            f"One Gaussian for each class was fitted by EM to {rows} (Dean, Murphy and Downey "
            f"2006), under covariance model {self.model_name_}, the best by BIC of "
            f"{self.bic_table_.shape[1]} tried."
        )
        summary.references = [citations.DEAN]
        return summary

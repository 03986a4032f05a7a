"""Classification from partly labelled data."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mixreg import InputError, Schema, Summary
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_numbers
from mixreg_classify import citations, new_classes
from mixreg_classify.labelled_em import choose_model
from mixreg_classify.mixture import MixtureClassifier
from mixreg_gmm import choices


class MclustSSC(MixtureClassifier):
    """One Gaussian for each class, fitted to labelled and unlabelled rows, as ``MclustSSC`` in R.

    A row is unlabelled if its label is missing: None, NaN or an empty cell.

    Parameters
    ----------
    models : str or sequence of str, optional
        A covariance model such as VVV, or several to choose from; by default all.
    n_classes : int or sequence of int, optional
        The number of classes, or several to choose from; by default as many as the labels name.
        Those beyond the labels' are found among the unlabelled rows.
    {reduction}
    r_compat : bool, default=False
        Give R's result to the digit, without mixreg's corrections.
    random_state : int, default=1
        The seed for the starts of new classes, and for the folds on the command line.

    Attributes
    ----------
    model_name_ : str
        The chosen covariance model.
    bic_table_ : DataFrame
        The BIC of each model and number of classes.
    n_classes_ : int
        The number of classes. New ones come last, named like class4.
    transduction_ : ndarray of shape (n_rows,)
        Each training row's label, or its most probable class if it has none.
    """

    schema = Schema(
        parameters="n_unlabelled_", results="model_name_ n_classes_", rows="transduction_"
    )
    learns_from_unlabelled: ClassVar[bool] = True

    def __init__(
        self,
        models: str | Sequence[str] | None = None,
        *,
        n_classes: int | Sequence[int] | None = None,
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.models = models
        self.n_classes = n_classes
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to all the rows of ``X``. ``y`` has the classes that are known."""
        values = self._read(X, y, own_covariances=False)
        problem, codes = self._problem(values, "any row"), self.class_codes_
        models = choices.covariance_models(self.models, problem)
        stream = random_stream(self.random_state)
        starts = {
            g: new_classes.starts(problem, codes, g, len(models), stream) for g in self._counts()
        }
        chosen = choose_model(problem, models, codes, score_labels=True, starts=starts)
        self.n_classes_ = len(chosen.mixture.means)
        self._add_new_classes()
        self._store_choice(chosen)
        self.priors_, self.model_name_ = chosen.mixture.proportions[:-1], chosen.model_name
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
            f"{self.bic_table_.size} tried."
        )
        if n_new := int((self.class_sizes_ == 0).sum()):
            found = f" Classes found among the unlabelled rows: {n_new}."
            summary.headline += found
            summary.methods += found
        summary.references = [citations.DEAN]
        return summary

    def _counts(self) -> list[int]:
        """The numbers of classes to try. Of several, R tries only the first."""
        n_known, n_free = len(self.classes_), int((self.class_codes_ < 0).sum())
        if self.n_classes is None:
            return [n_known]
        counts = whole_numbers("n_classes", self.n_classes)
        if counts[0] < n_known:
            raise InputError(f"n_classes is {counts[0]}, and the labels name {n_known} classes.")
        if counts[-1] > max(n_known, n_free - 1):
            raise InputError(
                f"n_classes is {counts[-1]}, and {n_free} unlabelled rows are too few to find "
                f"new classes in. Ask for {n_known}, or give more rows without a label."
            )
        return counts[:1] if self.r_compat else counts

    def _add_new_classes(self) -> None:
        numbers = range(len(self.classes_) + 1, self.n_classes_ + 1)
        if not (names := [f"class{number}" for number in numbers]):
            return
        if taken := self.class_index().intersection(names).tolist():
            raise InputError(f"A new class would be called '{taken[0]}'. Rename that label.")
        self.classes_ = np.array([*self.classes_.tolist(), *names], object)
        self.class_sizes_ = np.pad(self.class_sizes_, (0, len(names)))

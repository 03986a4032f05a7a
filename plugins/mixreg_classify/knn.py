"""Classification by the nearest neighbours' vote."""

from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.classification.classifier import class_columns
from mixreg.data.inputs import as_frame
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_number
from mixreg_classify import citations
from mixreg_classify.neighbours import count_votes
from mixreg_classify.reduction import ReducingClassifier
from mixreg_classify.ties import draw_winners

_CHEAP = 2**28  # Products of a leave-one-out pass that a summary may spend.


class KNN(ReducingClassifier):
    """The vote of the nearest training rows by Euclidean distance, as R's ``class::knn``.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of rows that vote. Rows that tie with the last one vote too.
    {reduction}
    r_compat : bool, default=False
        Draw the winner of a tied vote at random, as R does.
    random_state : int, RandomState or RRandom, default=1
        The seed for those draws, and for the folds on the command line.
    """

    schema = Schema(parameters="n_neighbors_", rows="rows_")
    plots: ClassVar = {
        "classes": "mixreg_classify.plots.classes:classes",
        "regions": "mixreg_classify.plots.classes:regions",
    }

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        pca: int | None = None,
        stepwise: bool = False,
        max_variables: int | None = None,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
        random_state: Seed = 1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.pca = pca
        self.stepwise = stepwise
        self.max_variables = max_variables
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat
        self.random_state = random_state

    @property
    def distance_based(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Remember the rows of ``X``, whose classes are ``y``."""
        self.n_neighbors_ = whole_number("n_neighbors", self.n_neighbors)
        variables = self._read(X, y, own_covariances=False)
        if self.n_neighbors_ > len(variables):
            raise InputError(
                f"n_neighbors is {self.n_neighbors_}, and there are only {len(variables)} rows."
            )
        self.rows_ = variables.copy()  # The caller may change its array later.
        return self

    def class_codes_at(self, variables: Floats) -> Ints:
        return self._vote(variables)[1]

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes for each row."""
        return self._vote(self.variables_of(X))[0]

    def predictions(self, X: Any) -> pd.DataFrame:
        return self._table(self.variables_of(X), as_frame(X).index)

    def leave_one_out(self) -> pd.DataFrame | None:
        """The vote of the other rows on each training row, as R's ``knn.cv``.

        None with ``pca``, ``stepwise`` or ``standardize``: use `mixreg.cross_validate`.
        """
        check_is_fitted(self)
        if self._is_reduced() or self.standardize or self.n_neighbors_ == len(self.data_):
            return None
        return self._table(None, self.data_.index)

    def row_results(self) -> pd.DataFrame:
        """The vote of the other rows, since each training row is its own nearest neighbour."""
        check_is_fitted(self)
        return self._table(None, self.data_.index)

    def summary(self) -> Summary:
        summary = super().summary()
        k = self.n_neighbors_
        voters = "its nearest neighbour" if k == 1 else f"most of its {k} nearest neighbours"
        summary.title = "Nearest neighbours"
        summary.headline = f"Each row takes the class of {voters}."
        summary.facts["Neighbours"] = k
        if not self.r_compat and self._has_tied_votes():
            summary.notes.append(
                "Tied votes go to the class with the nearest voter, where R would draw at random."
            )
        summary.methods += (
            f"Each row was given the class of {voters} by Euclidean distance (Cover and Hart "
            "1967). Rows that tied with the last neighbour voted too."
        )
        summary.references = [citations.COVER_HART]
        return summary

    def _has_tied_votes(self) -> bool:
        if len(self.data_) * self.rows_.size > _CHEAP:
            return True  # Among so many rows, assume that some do.
        shares, _ = self._vote(None)
        return bool(((shares == shares.max(axis=1, keepdims=True)).sum(axis=1) > 1).any())

    def _vote(self, variables: Floats | None) -> tuple[Floats, Ints]:
        votes, winners = count_votes(
            self.rows_, self.class_codes_, variables, self.n_neighbors_, self.n_jobs
        )
        if self.r_compat:
            winners = draw_winners(votes, 0.0, random_stream(self.random_state), from_zero=True)
        return votes / votes.sum(axis=1, keepdims=True), winners

    def _table(self, variables: Floats | None, index: pd.Index) -> pd.DataFrame:
        shares, winners = self._vote(variables)
        probabilities = class_columns("probability", self.classes_, shares)
        return pd.DataFrame({"predicted": self.classes_[winners], **probabilities}, index)

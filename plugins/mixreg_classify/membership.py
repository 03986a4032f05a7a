"""Class models: a row may belong to one class, to several, or to none."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.classification.classifier import Classifier, class_columns
from mixreg.data.inputs import as_frame
from mixreg.settings import positive_number
from mixreg_classify.per_class import for_each_class

VERDICTS = ("outlier", "member", "ambiguous")
"""For a row that no class, one class, or several classes accept."""


class MembershipClassifier(Classifier):
    """Subclasses give `_distances` and `_distances_and_p_values`.

    Attributes
    ----------
    modelled_ : ndarray of shape (n_models,)
        The positions in ``classes_`` of the classes that have a model.
    alphas_, limits_ : ndarray of shape (n_models,)
        The share of its members that each is meant to reject, and the greatest distance it accepts.
    """

    schema = Schema(results="modelled_ alphas_ limits_")
    alpha: Any
    modelled_: Ints
    alphas_: Floats
    limits_: Floats

    def class_distances(self, X: Any) -> pd.DataFrame:
        """The distance from each row to each class."""
        return self._by_class(self._distances(X), X)

    def p_values(self, X: Any) -> pd.DataFrame:
        """For each row and class, the chance that a new member would be at least as far away."""
        return self._by_class(self._distances_and_p_values(X)[1], X)

    def verdicts(self, X: Any) -> pd.Series:
        """Whether each row is a "member" of one class, "ambiguous", or an "outlier"."""
        verdicts = _verdicts(self._distances(X) <= self.limits_)
        return pd.Series(verdicts, as_frame(X).index, name="verdict")

    def predict(self, X: Any) -> NDArray[Any]:
        """The nearest class of each row, however far away. See `verdicts`."""
        nearest = self._distances(X).argmin(axis=1)
        return np.asarray(self.classes_[self.modelled_][nearest])

    def predictions(self, X: Any) -> pd.DataFrame:
        distances, p_values = self._distances_and_p_values(X)
        classes, accepted = self.classes_[self.modelled_], distances <= self.limits_
        only = np.where(accepted.sum(axis=1) == 1, accepted.argmax(axis=1), -1)
        columns = {
            "predicted": classes[distances.argmin(axis=1)],
            "verdict": _verdicts(accepted),
            "member_of": pd.Categorical.from_codes(only, self.model_index()),
            **class_columns("distance", classes, distances),
            **class_columns("p_value", classes, p_values),
            **class_columns("accepted", classes, accepted),
        }
        return pd.DataFrame(columns, as_frame(X).index)

    def model_index(self) -> pd.Index:
        """The classes that have a model, as text."""
        check_is_fitted(self)
        return self.class_index()[self.modelled_]

    def summary(self) -> Summary:
        summary = super().summary()
        accepted = self._distances(self.training_table()) <= self.limits_
        summary.tables["Class models"] = pd.DataFrame(
            {"alpha": self.alphas_, "distance limit": self.limits_}, self.model_index()
        )
        counts = np.zeros((len(self.classes_), len(VERDICTS)), np.int64)
        np.add.at(counts, (self.class_codes_, _verdicts(accepted).codes), 1)
        table = pd.DataFrame(counts, self.class_index(), VERDICTS)
        summary.tables["Verdicts on the training rows (optimistic)"] = table.iloc[:, [1, 2, 0]]
        return summary

    def _read_alphas(self) -> None:
        given = for_each_class("alpha", self.alpha, self.classes_[self.modelled_], self.levels_)
        self.alphas_ = np.array([positive_number("alpha", each) for each in given])
        if self.alphas_.max() > 0.5:
            raise InputError(
                f"alpha is the share of members to reject, such as 0.05. It must be at most "
                f"0.5, not {self.alphas_.max():g}."
            )

    def _alphas_in_words(self) -> str:
        return "α = " + ", ".join(f"{alpha:g}" for alpha in dict.fromkeys(self.alphas_))

    def _distances(self, X: Any) -> Floats:
        raise NotImplementedError

    def _distances_and_p_values(self, X: Any) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def _by_class(self, values: Floats, X: Any) -> pd.DataFrame:
        return pd.DataFrame(values, as_frame(X).index, self.model_index(), copy=False)


def _verdicts(accepted: Any) -> Any:
    return pd.Categorical.from_codes(np.minimum(accepted.sum(axis=1), 2), pd.Index(VERDICTS))

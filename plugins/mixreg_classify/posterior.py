"""Classifiers that give each class a posterior probability."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.arrays import Floats, Ints
from mixreg.classification.classifier import class_columns
from mixreg.data.inputs import as_frame
from mixreg_classify.reduction import ReducingClassifier


class PosteriorClassifier(ReducingClassifier):
    """Subclasses give `_posteriors`."""

    priors_: Floats

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_`` for each row."""
        return self._posteriors(self.variables_of(X))

    def class_codes_at(self, variables: Floats) -> Ints:
        return self._winners(self._posteriors(variables))

    def predictions(self, X: Any) -> pd.DataFrame:
        return self._table(self.predict_proba(X), as_frame(X).index)

    def summary(self) -> Summary:
        summary = super().summary()
        labelled = self.class_codes_ >= 0
        winners = self.class_codes_at(self._training_variables())[labelled]
        errors = int((winners != self.class_codes_[labelled]).sum())
        summary.facts["Training errors (optimistic)"] = errors
        return summary

    def _priors_in_words(self) -> str:
        if np.allclose(self.priors_, self.class_sizes_ / self.class_sizes_.sum(), rtol=1e-12):
            return "prior probabilities equal to the class proportions"
        return f"prior probabilities of {', '.join(f'{prior:.3g}' for prior in self.priors_)}"

    def _posteriors(self, variables: Floats) -> Floats:
        raise NotImplementedError

    def _winners(self, posteriors: Floats) -> Ints:
        return np.asarray(posteriors.argmax(axis=1))

    def _table(self, posteriors: Floats, index: pd.Index) -> pd.DataFrame:
        predicted = pd.Index(self.classes_).take(self._winners(posteriors)).array
        probabilities = class_columns("probability", self.classes_, posteriors)
        return pd.DataFrame({"predicted": predicted, **probabilities}, index, copy=False)

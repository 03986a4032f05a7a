"""The base class of estimators that learn known classes."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from mixreg.arrays import Floats, Ints
from mixreg.base import ClassifierMixin, Estimator
from mixreg.classification.labels import class_names, encode_labels, level_order
from mixreg.data.inputs import as_frame
from mixreg.descriptions.schema import Schema
from mixreg.errors import InputError
from mixreg.summary import Summary


class Classifier(ClassifierMixin, Estimator):
    """An estimator that assigns rows to known classes.

    A subclass writes ``fit``, which calls `read_training` and `read_labels`, and ``predict``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted as scikit-learn needs; with ``r_compat``, as `levels_`.
    levels_ : ndarray of shape (n_classes,)
        The classes in the order of a categorical's levels, or else sorted.
    class_sizes_ : ndarray of shape (n_classes,)
        The number of training rows in each.
    class_codes_ : ndarray of shape (n_rows,)
        Each training row's position in ``classes_``, or -1 if it has no label.
    """

    schema = Schema(results="classes_ levels_ class_sizes_", rows="class_codes_")
    learns_from_unlabelled: ClassVar[bool] = False
    """Whether labels may be missing."""
    leave_one_out_up_to: ClassVar[int] = 100
    """Up to this many rows or groups, validation refits without each by default."""

    classes_: NDArray[Any]
    levels_: NDArray[Any]
    class_sizes_: Ints
    class_codes_: Ints

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        raise NotImplementedError

    def predictions(self, X: Any) -> pd.DataFrame:
        """All that the fit says about each row of ``X``: `predicted`, then `class_columns`."""
        return basic_predictions(self, X)

    def leave_one_out(self) -> pd.DataFrame | None:
        """`predictions` for each training row as if it were left out; None if that takes refits."""
        return None

    def read_labels(self, X: Any, y: Any, *, min_classes: int = 2) -> Ints:
        """For ``fit``, after `read_training`: remember the classes, and return `class_codes_`."""
        codes, classes = encode_labels(
            X, y, self.data_.index, allow_gaps=self.learns_from_unlabelled
        )
        if len(classes) < min_classes:
            raise InputError(
                f"{type(self).__name__} needs at least {min_classes} classes, and the labels "
                f"have 1 class, '{classes[0]}'. SIMCA can model a single class."
            )
        order = level_order(y, classes)
        self.levels_ = classes[order]
        if getattr(self, "r_compat", False):
            classes, codes = self.levels_, np.append(order.argsort(), -1)[codes]
        self.classes_, self.class_codes_ = classes, codes
        self.class_sizes_ = np.bincount(codes + 1)[1:]
        return codes

    def _group_sizes(self) -> Ints | Floats:
        return self.class_sizes_

    def class_index(self) -> pd.Index:
        """The classes as text, to label a table."""
        return pd.Index(class_names(self.classes_), name="class")

    def training_table(self) -> pd.DataFrame:
        """The training rows in a form that ``predict`` accepts."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") or not self.constant_columns_:
            return self.data_
        by_position = self.data_.set_axis(self.used_columns_, axis=1)
        return by_position.reindex(columns=range(self.n_features_in_), fill_value=0.0)

    def row_results(self) -> pd.DataFrame:
        return self.predictions(self.training_table())

    def summary(self) -> Summary:
        summary = super().summary()
        summary.facts["Classes"] = len(self.classes_)
        summary.tables["Classes"] = pd.DataFrame({"rows": self.class_sizes_}, self.class_index())
        return summary


def basic_predictions(fit: Any, X: Any) -> pd.DataFrame:
    """The class that any scikit-learn classifier gives each row, with its probabilities if any."""
    columns = {"predicted": fit.predict(X)}
    if hasattr(fit, "predict_proba"):
        columns |= class_columns("probability", fit.classes_, fit.predict_proba(X))
    return pd.DataFrame(columns, as_frame(X).index)


def class_columns(quantity: str, classes: Any, values: Any) -> dict[str, Any]:
    """An n x G table as the columns ``<quantity>_<class>``.

    Validation reads the quantity ``accepted`` as a class model's decision on membership.
    """
    names = [f"{quantity}_{name}" for name in class_names(classes)]
    return dict(zip(names, np.asarray(values).T, strict=True))

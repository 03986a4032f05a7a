"""How a classifier does on rows that it has not seen: cross-validation, or a test set."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from mixreg.arrays import Ints
from mixreg.classification.classifier import Classifier, basic_predictions
from mixreg.classification.folds import assign_folds, fold_count, folds_of_splitter
from mixreg.classification.labels import class_names, encode_groups, encode_labels, is_categorical
from mixreg.classification.result import Validation
from mixreg.compute.parallel import map_threads, one_blas_thread
from mixreg.data.inputs import as_frame
from mixreg.errors import InputError
from mixreg.rrandom import Seed
from mixreg.settings import is_whole

_FEW_CELLS = 2000
_ALL_PYTHON_SECONDS = 0.005  # On folds this quick, threads would only hand each other the GIL.
_INDEPENDENT_ROWS = (
    "Validation took every row as a separate sample. If some are replicates, the error is too "
    "low: name the sample of each row with groups (--groups)."
)


def cross_validate(
    classifier: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    folds: Any = None,
    random_state: Seed = 1,
    n_jobs: int | None = None,
) -> Validation:
    """Predict every labelled row from a copy of ``classifier`` that was fitted without it.

    Parameters
    ----------
    classifier : estimator
        Any scikit-learn classifier or pipeline. It is not changed.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        The rows.
    y, groups : array-like of shape (n_rows,), optional
        Each row's class, and the sample that it measures. Replicates are held out together.
    folds : int, "loo" or scikit-learn splitter, optional
        "loo" leaves out one row or group at a time. It is the default where that is quick, and
        otherwise the default is 10.
    """
    frame = as_frame(X)
    codes, classes = _known_classes(classifier, X, y, frame.index)
    all_units = encode_groups(X, groups, frame.index)
    labelled = np.flatnonzero(codes >= 0)
    units = all_units if len(labelled) == len(codes) else pd.factorize(all_units[labelled])[0]
    n_units = int(units.max()) + 1
    notes = [_INDEPENDENT_ROWS] if groups is None else []

    if hasattr(folds, "get_n_splits"):
        fold_of = folds_of_splitter(folds, codes[labelled], units)
    else:
        affordable = getattr(classifier, "leave_one_out_up_to", Classifier.leave_one_out_up_to)
        n_folds = fold_count(folds, n_units, affordable)
        row_by_row = n_units == len(codes) and (folds is None or n_folds == n_units)
        if row_by_row and (shortcut := _without_refitting(classifier, X, y)) is not None:
            scheme = "leave-one-out cross-validation"
            return Validation(scheme, classes, codes, shortcut, n_folds=n_units, notes=notes)
        fold_of = assign_folds(codes[labelled], units, n_folds, random_state)

    # Unlabelled rows are never scored, but leave the training rows with their replicates.
    fold_of_unit = np.full(all_units.max() + 1, -1)
    fold_of_unit[all_units[labelled]] = fold_of
    fold_of_row, n_folds = fold_of_unit[all_units], int(fold_of.max()) + 1
    # Copying joins the columns, which a file's table holds apart, so rows are quick to take.
    rows = frame.copy() if hasattr(X, "columns") else frame.to_numpy()
    labels: Any = None
    if is_categorical(y):
        labels = pd.Series(y).array  # Per-class settings follow the order of its levels.
    elif y is not None:
        labels = np.asarray(pd.Categorical.from_codes(codes, pd.Index(classes)))
    takes_groups = groups is not None and has_fit_parameter(classifier, "groups")

    def predict_fold(fold: int) -> pd.DataFrame:
        training = np.flatnonzero(fold_of_row != fold)
        held_out = labelled[fold_of == fold]
        with _naming_the_fold(fold, n_folds, len(training)):
            fit = clone(classifier).fit(
                rows.take(training, axis=0),
                None if labels is None else labels[training],
                **({"groups": all_units[training]} if takes_groups else {}),
            )
        return _predictions(fit, rows.take(held_out, axis=0)).set_axis(held_out)

    with one_blas_thread():
        began = time.perf_counter()
        first = [predict_fold(0)] if frame.size <= _FEW_CELLS else []
        n_jobs = 1 if first and time.perf_counter() - began < _ALL_PYTHON_SECONDS else n_jobs
        others = map_threads(predict_fold, range(len(first), n_folds), n_jobs, "Cross-validating")
    table = pd.concat([*first, *others])
    table = table.assign(fold=pd.Series(fold_of + 1, labelled)).reindex(range(len(frame)))
    scheme = _scheme(n_folds, n_units, grouped=groups is not None)
    if n_units > n_folds and is_whole(random_state) and not hasattr(folds, "get_n_splits"):
        notes.append(
            f"The folds were drawn at random within classes, with seed {random_state:.0f}."
        )
    notes += _classes_in_one_fold(classes, codes[labelled], fold_of)
    return Validation(
        scheme, classes, codes, table.set_axis(frame.index), n_folds=n_folds, notes=notes
    )


def validate_on_test(fit: Any, X: Any, y: Any = None) -> Validation:
    """Compare a fitted classifier's predictions for new rows ``X`` with their classes ``y``."""
    index = as_frame(X).index
    codes, classes = _known_classes(fit, X, y, index)
    predictions = _predictions(fit, X).set_axis(index)
    notes = []
    if isinstance(fit, Classifier) and not isinstance(fit.data_, pd.DataFrame):
        notes.append("The model holds no training rows, so the test set was not checked for them.")
    elif isinstance(fit, Classifier) and (n_seen := _rows_seen_in_training(fit, X)):
        if n_seen == len(index) == len(fit.data_):
            raise InputError(
                "The test set holds the training rows, so its error would be the training error. "
                "Give other rows, or use cross-validation."
            )
        notes.append(f"Test rows that equal a training row, which flatters the fit: {n_seen}.")
    return Validation("a test set", classes, codes, predictions, notes=notes)


def _known_classes(classifier: Any, X: Any, y: Any, index: pd.Index) -> tuple[Ints, Any]:
    if y is None and not classifier.__sklearn_tags__().target_tags.required:
        y = np.full(len(index), getattr(classifier, "target", None) or Validation.ONLY_CLASS)
    gaps = getattr(classifier, "learns_from_unlabelled", False)
    return encode_labels(X, y, index, allow_gaps=gaps)


def _predictions(fit: Any, X: Any) -> pd.DataFrame:
    return fit.predictions(X) if isinstance(fit, Classifier) else basic_predictions(fit, X)


def _without_refitting(classifier: Any, X: Any, y: Any) -> pd.DataFrame | None:
    if not isinstance(classifier, Classifier):
        return None
    if type(classifier).leave_one_out is Classifier.leave_one_out:
        return None
    held_out: pd.DataFrame | None = clone(classifier).fit(X, y).leave_one_out()
    return held_out


def _rows_seen_in_training(fit: Classifier, X: Any) -> int:
    ours, theirs = (
        pd.util.hash_pandas_object(rows.astype(float, errors="ignore"), index=False)
        for rows in (fit.data_, fit.match_columns(X))
    )
    return int(theirs.isin(ours).sum())


def _scheme(n_folds: int, n_units: int, *, grouped: bool) -> str:
    if not grouped:
        return f"{'leave-one-out' if n_folds == n_units else f'{n_folds}-fold'} cross-validation"
    if n_folds == n_units:
        return f"cross-validation that left out each of {n_units} groups of replicates in turn"
    return f"{n_folds}-fold cross-validation that kept each of {n_units} groups of replicates whole"


def _classes_in_one_fold(classes: Any, codes: Ints, fold_of: Ints) -> list[str]:
    a_fold = np.zeros(len(classes), np.int64)
    a_fold[codes] = fold_of
    elsewhere = np.bincount(codes, fold_of != a_fold[codes], len(classes))
    return [
        f"All of class '{name}' was held out at once, so none of its rows could be recognised."
        for name in class_names(classes[elsewhere == 0])
    ]


@contextmanager
def _naming_the_fold(fold: int, n_folds: int, n_rows: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"Cross-validation cannot fit fold {fold + 1} of {n_folds}, which trains on "
            f"{n_rows} rows. {error}"
        ) from None

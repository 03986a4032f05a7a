"""The contract of an estimator, and of any setting of one that a plugin adds."""

import tempfile
import warnings
import zipfile
from collections.abc import Callable, Collection
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import check_estimator

from mixreg import Estimator, InputError, Method
from mixreg.abilities import describe
from mixreg.assessment.estimators import copy_of, input_tag, settings_of
from mixreg.kit.findings import Check, require
from mixreg.kit.trials import ROW_NAME, Trial, estimator_of, trial_for
from mixreg.report.outcome import outcome_of
from mixreg.storage.model_file import read_model, write_model
from mixreg.storage.rows import apparent_rows
from mixreg.storage.z_scored import TAKE_NEW_ROWS


def method_checks(method: Method, expected_failures: Collection[str]) -> list[Check]:
    """For a registered method."""
    return [
        ("scikit-learn's estimator checks", partial(follows_protocol, method, expected_failures)),
        *fit_checks(method, {}),
    ]


def fit_checks(
    method: Method, settings: dict[str, Any], table: Callable[[], pd.DataFrame] | None = None
) -> list[Check]:
    """For fits of ``method`` with these settings, to the usual table or the one given."""
    checks = {
        "the same seed gives the same result": repeats,
        "the input is left as it was": leaves_input,
        "saving and loading change nothing": survives_saving,
        "a model file leaks no rows": keeps_rows_private,
        "the summary and plots can be made": can_be_reported,
    }

    def on_trial(check: Any) -> None:
        trial = trial_for(method, settings)
        check(trial if table is None else replace(trial, X=table()))

    return [(name, partial(on_trial, check)) for name, check in checks.items()]


def follows_protocol(method: Method, expected_failures: Collection[str]) -> None:
    # The checks' tables are tiny, and the number of clusters is theirs to set.
    estimator = estimator_of(method, 2)
    excused = set(expected_failures)
    if method.kind != "classifier":  # It assumes that numbering is free of the order of the rows.
        excused.add("check_sample_weight_equivalence_on_dense_data")
    if input_tag(estimator, "categorical"):  # It feeds continuous data to a categorical model.
        excused.add("check_clustering")
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(estimator, on_skip=None, on_fail=None)
    failed = {
        each["check_name"]: each["exception"]
        for each in results
        if each["status"] == "failed"
        and each["check_name"] not in excused
        and not _is_refusal(each["exception"], method.refuses)
    }
    # That check's gaps leave two rows with no column in common, which a method may refuse.
    refused = isinstance(failed.get("check_estimators_pickle"), InputError)
    if refused and input_tag(estimator, "allow_nan"):
        del failed["check_estimators_pickle"]
    lines = [shorten(f"{name}: {error!r}", 200) for name, error in failed.items()]
    require(not failed, "\n".join(lines))


def _is_refusal(error: BaseException, reasons: Collection[str]) -> bool:
    """A check may have raised an error of its own for the method's."""
    found = error if isinstance(error, InputError) else error.__context__
    return isinstance(found, InputError) and any(reason in str(found) for reason in reasons)


def repeats(trial: Trial) -> None:
    first = _behaviour(trial.fitted(n_jobs=1), trial)
    _require_same(first, _behaviour(trial.fitted(n_jobs=1), trial), "in a second fit")
    if "n_jobs" in settings_of(trial.estimator):
        _require_same(first, _behaviour(trial.fitted(n_jobs=2), trial), "with two threads")


def leaves_input(trial: Trial) -> None:
    given = trial.X if input_tag(trial.estimator, "categorical") else trial.X.to_numpy(copy=True)
    X = given.copy()
    copy_of(trial.estimator).fit(X, *([] if trial.y is None else [trial.y.to_numpy()]))
    require(np.array_equal(X, given), "fit wrote into the table that it was given.")


def survives_saving(trial: Trial) -> None:
    fit = trial.fitted()
    before = _behaviour(fit, trial)
    for rows in (True, False):
        loaded, header, _ = _round_trip(fit, trial, rows)
        kept = {name: each for name, each in before.items() if f"{name}_" not in header["left_out"]}
        _require_same(kept, _behaviour(loaded, trial), f"after saving with rows={rows}")
        if isinstance(fit, Estimator):
            require(str(loaded.summary()), "The loaded model has no summary.")


def keeps_rows_private(trial: Trial) -> None:
    loaded, header, contents = _round_trip(trial.fitted(), trial, rows=False)
    require(
        ROW_NAME.encode() not in contents,
        "The file holds names of rows. Keep names only in the index of pandas objects, and name "
        "any other attribute that has them among the rows of the class's schema.",
    )
    if header["training_rows"] == "none":
        found = apparent_rows(loaded, trial.X)
        require(not found, f"Add {', '.join(found)} to the rows of the class's schema.")


def can_be_reported(trial: Trial) -> None:
    from matplotlib.figure import Figure

    fit = trial.fitted()
    str(outcome_of(fit, trial.X, describe(fit).kind, labels=trial.y).summary)
    for plot in fit.plot_kinds() if isinstance(fit, Estimator) else ():
        fit.plot(plot, figure=Figure())


def _round_trip(fit: Any, trial: Trial, rows: bool) -> tuple[Any, dict[str, Any], bytes]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trial.mixreg")
        with redirect_stderr(StringIO()):  # Nobody will share this file.
            write_model(fit, path, rows=rows, table=trial.X)
        with zipfile.ZipFile(path) as archive:
            contents = b"".join(map(archive.read, archive.namelist()))
        return *read_model(path), contents


def _behaviour(fit: Any, trial: Trial) -> dict[str, Any]:
    """Everything that the fit says, to the last bit."""
    found = {
        name[:-1]: value
        for name, value in vars(fit).items()
        if name.endswith("_")
        and name != "data_"
        and (np.isscalar(value) or isinstance(value, np.ndarray | pd.DataFrame))
    }
    found |= {name: getattr(fit, name)(trial.X) for name in TAKE_NEW_ROWS if hasattr(fit, name)}
    if describe(fit).several_k == "cut":
        found["cut"] = fit.cut(k=4)
    return {name: repr(np.asarray(value).tolist()) for name, value in found.items()}


def _require_same(expected: dict[str, Any], found: dict[str, Any], when: str) -> None:
    changed = [name for name, value in expected.items() if found.get(name) != value]
    require(not changed, f"These differ {when}: {', '.join(changed)}.")

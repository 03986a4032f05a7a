"""Certifies one fit: chooses the twins that suit it, and runs them in R."""

import platform
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from mixreg import Case, InputError, MixregError, PluginError, RTwin, registry
from mixreg.abilities import method_of
from mixreg.references import resolve
from mixreg.storage.methods import NUMERICAL_LIBRARIES, version_of
from mixreg_validation.certificate import Certificate
from mixreg_validation.session import RSession
from mixreg_validation.trial import SEED
from mixreg_validation.verdicts import judge


def certify(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    twins: Sequence[str] = (),
    time_limit: float | None = None,
    **fit_arguments: Any,
) -> Certificate:
    """Fit copies of ``estimator`` here, and its twins in real R, and compare them.

    Parameters
    ----------
    estimator : estimator
        A registered method with an R twin. Only its settings are used.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        The table.
    y : array-like of shape (n_rows,), optional
        A classifier's labels.
    twins : sequence of str
        The twins to use in place of those that suit the settings.
    time_limit : float, optional
        Seconds for each call to R.
    **fit_arguments
        Further arguments of ``fit``.

    Returns
    -------
    Certificate
        It has a ``verdict``, prints as text, and gives HTML, JSON and an R script.
    """
    arguments = fit_arguments if y is None else {"y": y, **fit_arguments}
    case = Case("the data", X, estimator.get_params(deep=False), arguments)
    if not isinstance(case.options.get("random_state"), Real | None):
        raise InputError("R must start from the same seed: give random_state a whole number.")
    fit = clone(estimator).fit(X, **arguments)
    return certify_fit(fit, case, twins, time_limit)


def certify_fit(
    fit: Any, case: Case, names: Sequence[str], time_limit: float | None
) -> Certificate:
    """`certify`, for an estimator that has just been fitted to ``case``."""
    if not fit.get_params().get("r_compat", True):
        # R's mode has defaults of its own, such as the algorithm, and the twin must suit those.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            fit = clone(fit).set_params(r_compat=True).fit(case.data, **case.fit_arguments)
    twins = twins_for(fit, names)
    judgements, in_r = [], []
    for twin in twins:
        with RSession(twin.packages, time_limit) as r:
            in_r += r.versions
            try:
                judgements.append(judge(twin, case, r))
            except MixregError:
                raise
            except Exception as error:
                raise PluginError(
                    f"The R twin {twin.name} of {registry.r_twins.provider(twin.name)} failed "
                    f"({type(error).__name__}: {error})."
                ) from error
    providers = [registry.methods.provider(twins[0].method)]
    providers += [registry.r_twins.provider(twin.name) for twin in twins]
    names = ["mixreg", *providers, *NUMERICAL_LIBRARIES]
    here = [f"{name} {version_of(name) or '(not installed)'}" for name in names]
    versions = dict.fromkeys([*here, f"Python {platform.python_version()}", *in_r])
    notes = []
    if case.options.get("random_state", SEED) is None:
        notes.append(f"The fit has no seed, so both sides used random_state={SEED}.")
    if any(twin.start for twin in twins):
        notes.append("Both sides were started from one partition, which the R script holds.")
    return Certificate(twins[0].method, case, judgements, list(versions), notes)


def twins_for(fit: Any, names: Sequence[str] = ()) -> list[RTwin]:
    """The named twins, or else all that suit the fit's settings."""
    method = method_of(fit)
    own = [twin for twin in registry.r_twins if method and twin.method == method.name]
    if not own:
        known = ", ".join(dict.fromkeys(twin.method for twin in registry.r_twins))
        raise InputError(f"{type(fit).__name__} has no R twin. These methods have one: {known}.")
    if names:
        chosen = [registry.r_twins[name] for name in names]
        for twin in chosen:
            if twin not in own or not _has_settings(fit, twin.options):
                raise InputError(
                    f"The twin {twin.name} checks {twin.method}"
                    + "".join(f" with {name}={value!r}" for name, value in twin.options.items())
                    + ", and this fit is another."
                )
        return chosen
    suited, objections = [], []
    for twin in own:
        if twin.for_user_data and _has_settings(fit, twin.options):
            try:
                resolve(twin.r_options or (lambda _: {}))(fit)
                suited.append(twin)
            except InputError as objection:
                objections.append(str(objection))
    if not suited:
        listing = f"Its twins are {', '.join(twin.name for twin in own if twin.for_user_data)}."
        raise InputError(f"No R twin suits this fit. {' '.join(objections) or listing}")
    return suited


def _has_settings(fit: Any, options: Mapping[str, Any]) -> bool:
    """Whether each was given, or is what an alias or a default came to (``linkage_``)."""

    def spelling(value: Any) -> list[str]:
        return [str(each).casefold() for each in np.ravel(np.asarray(value, dtype=object))]

    return all(
        spelling(value) in (spelling(getattr(fit, name + end, None)) for end in ("", "_"))
        for name, value in options.items()
    )

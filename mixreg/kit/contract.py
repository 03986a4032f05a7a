"""`check_plugin`: finds what a plugin registers, and checks each part."""

import re
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import Any

from mixreg import CovarianceModel, Linkage, Method, Metric, RTwin, registry
from mixreg.errors import InputError, MixregError, PluginError
from mixreg.kit.covariance_checks import covariance_checks
from mixreg.kit.estimator_checks import method_checks
from mixreg.kit.findings import Check, Finding, NotChecked, findings_of, require
from mixreg.kit.pairwise_checks import linkage_checks, metric_checks
from mixreg.references import resolve


def check_plugin(
    name: str, *, r: bool | None = None, expected_failures: Collection[str] = ()
) -> list[Finding]:
    """Check a plugin's contract, and raise `PluginError` with every breach.

    name : a plugin's distribution, or one method, linkage, metric or covariance model.
    r : whether to run its R twins. By default they run if R is there, and are skipped if not.
    expected_failures : the names of scikit-learn's checks that do not suit the method.
    """
    __tracebackhide__ = True  # pytest then points at the caller.
    found = list(findings(name, r, expected_failures))
    if failed := [str(each) for each in found if each.status == "FAILED"]:
        raise PluginError("\n".join([f"{name} breaks the plugin contract:", *failed]))
    return found


def findings(name: str, r: bool | None, expected_failures: Collection[str]) -> Iterator[Finding]:
    """Each finding, as soon as it is made."""
    faults = [each for each in registry.problems() if _is_called(each.provider, name)]
    parts = _parts(name)
    if not faults and not parts:
        raise InputError(
            f"No installed plugin, method, linkage, metric or covariance model is called {name!r}. "
            "Install it first (pip install -e FOLDER); `mixreg plugins` lists what is there."
        )
    for fault in faults:
        yield Finding(fault.provider, "it loads", "FAILED", fault.cause)
    for catalogue, entry in parts:
        checks = _checks(entry, r, expected_failures)
        yield from findings_of(f"{catalogue.noun} {entry.name}", checks)


def _parts(name: str) -> list[tuple[registry.Catalogue[Any], Any]]:
    """All that a distribution of this name registers; or else the part so named, and its twins."""
    everything = [(catalogue, entry) for catalogue in registry.CATALOGUES for entry in catalogue]
    if whole := [(c, e) for c, e in everything if _is_called(c.provider(e.name), name)]:
        return whole
    kinds = (registry.methods, registry.covariance_models, registry.linkages, registry.metrics)
    named: list[tuple[registry.Catalogue[Any], Any]] = [(c, c[name]) for c in kinds if name in c]
    for catalogue, entry in list(named):
        named += [
            (registry.r_twins, twin)
            for twin in registry.r_twins
            if registry.r_twins.provider(twin.name) == catalogue.provider(entry.name)
            and entry.name in (twin.method, *map(str, twin.options.values()))
        ]
    return named


def _is_called(provider: str, name: str) -> bool:
    """As pip compares names, and with or without the usual prefix."""
    provider, name = (re.sub(r"[-_.]+", "-", each).lower() for each in (provider, name))
    return provider in (name, f"mixreg-{name}")


def _checks(entry: Any, r: bool | None, expected_failures: Collection[str]) -> list[Check]:
    match entry:
        case Method():
            return method_checks(entry, expected_failures)
        case Linkage():
            return linkage_checks(entry)
        case Metric():
            return metric_checks(entry)
        case CovarianceModel():
            return covariance_checks(entry)
        case RTwin():
            return [("it agrees with R", partial(_agrees_with_r, entry, r))]
    code = getattr(entry, "run", None)
    return [("its code can be imported", partial(resolve, code))] if code else []


def _agrees_with_r(twin: RTwin, r: bool | None) -> None:
    """The core knows R only as the command that the validation package registers."""
    if r is False:
        raise NotChecked("R was not asked for.")
    with redirect_stdout(StringIO()) as output:
        try:
            status = resolve(registry.commands["validate"].run)(["--twin", twin.name])
        except MixregError as error:  # Errors of the twin itself are mismatches, and not raised.
            if r:
                raise
            raise NotChecked(str(error)) from error
    require(status == 0, output.getvalue().strip())

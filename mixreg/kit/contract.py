"""`check_plugin`: finds what a plugin registers, and checks each part."""

import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd

from mixreg import Command, CovarianceModel, Family, Linkage, Method, Metric, RTwin, registry
from mixreg.errors import InputError, MixregError, PluginError
from mixreg.kit.covariance_checks import covariance_checks
from mixreg.kit.estimator_checks import method_checks
from mixreg.kit.family_checks import family_checks
from mixreg.kit.findings import Check, Finding, NotChecked, findings_of, require
from mixreg.kit.pairwise_checks import linkage_checks, metric_checks
from mixreg.kit.scaffold import KINDS
from mixreg.references import resolve


def check_plugin(
    name: str, *, r: bool | None = None, expected_failures: Collection[str] = ()
) -> list[Finding]:
    """Check a plugin's contract, and raise `PluginError` with every breach.

    Parameters
    ----------
    name : str
        A plugin's distribution, or one of the parts that it registers.
    r : bool, optional
        Whether to run its R twins. By default they run if R is there, and are skipped if not.
    expected_failures : collection of str, optional
        The names of scikit-learn's checks that do not suit the method.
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
            f"No installed plugin, and no method or other part of one, is called {name!r}. "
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
    kinds = dict.fromkeys(KINDS.values())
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
        case Family():
            checks, table = family_checks(entry)
            in_r = ("it agrees with flexmix", partial(_agrees_with_flexmix, entry, table, r))
            return [*checks, in_r] if entry.flexmix else checks
        case RTwin():
            return [("it agrees with R", partial(_validate, ["--twin", entry.name], r))]
        case Command():
            return [("its code can be imported", partial(resolve, entry.run))]
    return []


def _agrees_with_flexmix(family: Family, table: Callable[[], pd.DataFrame], r: bool | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table().to_csv(path := Path(folder, "trial.csv"), index=False)
        _validate(["mixture", str(path), "-k", "2", "--families", family.name], r)


def _validate(words: list[str], r: bool | None) -> None:
    """The core knows R only as the command that the validation package registers."""
    if r is False:
        raise NotChecked("R was not asked for.")
    with redirect_stdout(StringIO()) as output:
        try:
            status = resolve(registry.commands["validate"].run)(words)
        except MixregError as error:  # Errors of the twin itself are mismatches, and not raised.
            if r:
                raise
            raise NotChecked(str(error)) from error
    require(status == 0, output.getvalue().strip())

"""Finds plugins and holds what they describe. One faulty plugin never stops the others."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

import pluggy

from mixreg import hookspecs
from mixreg.descriptions.command import Command
from mixreg.descriptions.covariance import CovarianceModel
from mixreg.descriptions.example import Example
from mixreg.descriptions.family import Family
from mixreg.descriptions.method import Method
from mixreg.descriptions.pairwise import Linkage, Metric
from mixreg.descriptions.twin import RTwin
from mixreg.errors import InputError
from mixreg.notices import notice

BUILT_IN = "mixreg"
Description = TypeVar("Description")


@dataclass(frozen=True)
class Problem:
    """Why a plugin, or a part of one, is not in use."""

    provider: str
    cause: str

    def __str__(self) -> str:
        return f"plugin {self.provider}: {self.cause}"


class Catalogue(Generic[Description]):
    """Every description of one kind: built-in ones first, the rest by their provider's name."""

    def __init__(self, kind: type[Description], hook: str, noun: str) -> None:
        self.kind, self.hook, self.noun = kind, hook, noun
        self._entries: list[Description] = []
        self._by_name: dict[str, tuple[Description, str]] = {}

    def __iter__(self) -> Iterator[Description]:
        _load()
        return iter(list(self._entries))

    def __contains__(self, name: str) -> bool:
        _load()
        return name.casefold() in self._by_name

    def __getitem__(self, name: str) -> Description:
        """Look up a name or an alias, in any letter case."""
        if not isinstance(name, str) or name not in self:
            known = ", ".join(_names(entry)[0] for entry in self)
            raise InputError(f"There is no {self.noun} {name!r}. Choose from: {known}.")
        return self._by_name[name.casefold()][0]

    def provider(self, name: str) -> str:
        """The distribution that registered ``name``."""
        _load()
        return self._by_name[name.casefold()][1]

    def _add(self, entry: Description, provider: str) -> None:
        if not isinstance(entry, self.kind):
            _report(provider, f"{self.hook} returned {entry!r}, not a {self.kind.__name__}")
            return
        for name in _names(entry):
            if taken := self._by_name.get(name.casefold()):
                _report(provider, f"its {self.noun} {name!r} is ignored: {taken[1]} has that name")
                return
        self._entries.append(entry)
        self._by_name.update({name.casefold(): (entry, provider) for name in _names(entry)})


methods = Catalogue(Method, "mixreg_methods", "method")
linkages = Catalogue(Linkage, "mixreg_linkages", "linkage")
metrics = Catalogue(Metric, "mixreg_metrics", "metric")
covariance_models = Catalogue(CovarianceModel, "mixreg_covariance_models", "covariance model")
families = Catalogue(Family, "mixreg_families", "family")
r_twins = Catalogue(RTwin, "mixreg_r_twins", "R twin")
commands = Catalogue(Command, "mixreg_commands", "command")
examples = Catalogue(Example, "mixreg_examples", "example")
CATALOGUES: tuple[Catalogue[Any], ...] = (
    methods,
    covariance_models,
    families,
    linkages,
    metrics,
    r_twins,
    commands,
    examples,
)

_problems: list[Problem] = []
_lock = threading.RLock()
_started = threading.Event()


def problems() -> list[Problem]:
    """The faults found in installed plugins."""
    _load()
    return list(_problems)


def register(plugin: object, provider: str | None = None) -> None:
    """Add a plugin that is not installed: any object or module with `mixreg.hookimpl` functions."""
    _load()
    with _lock:
        _collect(plugin, provider or str(getattr(plugin, "__name__", type(plugin).__name__)))


@contextmanager
def registered(plugin: object, provider: str | None = None) -> Iterator[None]:
    """`register` a plugin for the length of a ``with`` block."""
    _load()
    saved = [(list(each._entries), dict(each._by_name)) for each in CATALOGUES]
    n_problems = len(_problems)
    try:
        register(plugin, provider)
        yield
    finally:
        for catalogue, state in zip(CATALOGUES, saved, strict=True):
            catalogue._entries, catalogue._by_name = state
        del _problems[n_problems:]


def _load() -> None:
    # Re-entrant, because a plugin may look something up while it is being imported.
    with _lock:
        if _started.is_set():
            return
        _started.set()
        found = [(p.dist.name if p.dist else p.module, p) for p in entry_points(group="mixreg")]
        # Load order is an accident of installation, and must decide neither clashes nor ties.
        found.sort(key=lambda item: (item[0] != BUILT_IN, item[0], item[1].name))
        for provider, point in found:
            with _reporting(provider, f"cannot import {point.value}"):
                _collect(point.load(), provider)


def _collect(plugin: object, provider: str) -> None:
    manager = _manager()
    with _reporting(provider, "its hooks do not match mixreg's"):
        manager.register(plugin, provider)
        manager.check_pending()
    for catalogue in CATALOGUES:
        with _reporting(provider, f"{catalogue.hook} failed"):
            for entries in getattr(manager.hook, catalogue.hook)():
                for entry in entries:
                    catalogue._add(entry, provider)
    manager.unregister(name=provider)


@cache
def _manager() -> pluggy.PluginManager:
    """It holds one plugin at a time, so that each fault can be pinned on its provider."""
    manager = pluggy.PluginManager("mixreg")
    manager.add_hookspecs(hookspecs)
    return manager


@contextmanager
def _reporting(provider: str, context: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        _report(provider, f"{context} ({type(error).__name__}: {error})")


def _report(provider: str, cause: str) -> None:
    _problems.append(Problem(provider, cause))
    notice(str(_problems[-1]))


def _names(entry: Any) -> list[str]:
    return [entry.name, *getattr(entry, "aliases", ())]

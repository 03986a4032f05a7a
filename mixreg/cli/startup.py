"""What makes a short-lived process start and end sooner. A library must do none of this."""

import atexit
import gc
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# scikit-learn's base class and Numba import these, and most commands never use them.
# Our own code keeps them deferred by writing ``from scipy import special``.
_SELDOM_USED = (
    "narwhals.stable.v2",
    "numpy.f2py",
    "numpy.testing",
    "scipy.special",
    "scipy.stats",
    "yaml",
)


@contextmanager
def quick_start() -> Iterator[None]:
    """Run a command without the imports and garbage collections that it does not need."""
    # Importing and plotting make many lasting objects, which the collector would scan in vain.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    deferrer = _Deferrer(_SELDOM_USED)
    sys.meta_path.insert(0, deferrer)
    try:
        yield
    finally:
        sys.meta_path.remove(deferrer)
        for stand_in in deferrer.stand_ins:
            stand_in.withdraw()


class _Deferrer:
    """Answers the first import of each of some modules with a stand-in.

    `importlib.util.LazyLoader` will not do: a second ``import`` statement sets it off.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self.stand_ins: list[_StandIn] = []

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._names or PathFinder.find_spec(name, path) is None:
            return None
        self._names.remove(name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__class__ = _StandIn
        self.stand_ins.append(module)


class _StandIn(ModuleType):
    """Stands for a module, which is imported when something in it is first asked for."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks this of every module.
            raise AttributeError(name)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)

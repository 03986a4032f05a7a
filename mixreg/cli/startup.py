"""What makes a short-lived process start and end sooner. A library must do none of this."""

import atexit
import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


@contextmanager
def quick_start() -> Iterator[None]:
    """Run a command without the imports and garbage collections that it does not need."""
    # Importing and plotting make many lasting objects, which the collector would scan in vain.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # scikit-learn's base class imports this, which takes longer than all the rest of it.
    stand_in = _Deferred("scipy.stats")
    sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        stand_in.withdraw()


class _Deferred(ModuleType):
    """Stands for a module, which is imported when something in it is first asked for.

    `importlib.util.LazyLoader` will not do: the ``import`` statement itself sets it off.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, None)

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks this of every module.
            raise AttributeError(name)
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            sys.modules.pop(self.__name__, None)

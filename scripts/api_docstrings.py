"""For the API page: entries as lists, and classes' docstrings as they are at run time."""

import inspect
import pkgutil
import re
from typing import Any

import griffe


class EntriesAsLists(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.docstring is None and "__doc__" not in cls.source:
            return
        try:
            text = inspect.getdoc(pkgutil.resolve_name(cls.path)) or ""
        except AttributeError:  # It exists for type checkers only.
            return
        cls.docstring = griffe.Docstring(_as_markdown(text), parent=cls)

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if func.docstring is not None:
            func.docstring.value = _as_markdown(func.docstring.value)


def _as_markdown(text: str) -> str:
    text = re.sub(r"(?m)^(\w+)\n-+$", r"**\1**\n", text)
    typed = r"(?m)^(\w[\w, ]*) : (.*[^.\n])\n {4}(?=[A-Z`])"
    text = re.sub(typed, r"- `\1` (*\2*): ", text)
    return re.sub(r"(?m)^(\w[\w, ]*) : ", r"- `\1`: ", text)

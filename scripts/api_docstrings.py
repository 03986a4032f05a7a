"""For the API page: classes' docstrings as they are at run time, with their entries as lists."""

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
        text = re.sub(r"(?m)^(\w+)\n-+$", r"**\1**\n", text)
        text = re.sub(r"(?m)^(\w[\w, ]*) : ", r"- `\1`: ", text)
        cls.docstring = griffe.Docstring(text, parent=cls)

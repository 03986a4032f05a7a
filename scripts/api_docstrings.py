"""For the API page: the docstrings of classes that put theirs together at run time."""

import inspect
import pkgutil
from contextlib import suppress
from typing import Any

import griffe


class AsAtRunTime(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, agent: griffe.Visitor, **_: Any) -> None:
        if cls.docstring is not None or "__doc__" in cls.source:
            with suppress(AttributeError):  # Some exist for type checkers only.
                cls.docstring = griffe.Docstring(
                    inspect.getdoc(pkgutil.resolve_name(cls.path)) or "",
                    parent=cls,
                    parser=agent.docstring_parser,
                    parser_options=agent.docstring_options,
                )

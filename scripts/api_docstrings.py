"""For the API page: docstrings as they are at run time, and their types as they are written."""

import inspect
import pkgutil
import re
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


class TypesAsWritten(griffe.Extension):
    """griffe reads a type as Python, which turns "array-like" into a subtraction."""

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is None:
            return
        entries = re.findall(
            r"(?m)^([\w, ]+) : (.*?)(?:, default.*|, optional)?$", obj.docstring.value
        )
        types = {name: kind for names, kind in entries for name in (names, *names.split(", "))}
        for section in obj.docstring.parsed if types else ():
            if section.kind.value in ("parameters", "attributes"):
                for entry in section.value:
                    entry.annotation = types.get(entry.name, entry.annotation)

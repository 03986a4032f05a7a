"""Command-line options made from an estimator's signature and docstring."""

import argparse
import inspect
import re
from contextlib import suppress
from typing import Any

from mixreg import Method

_MAX_RANGE = 10_000


def add_estimator_options(parser: argparse.ArgumentParser, method: Method, estimator: type) -> None:
    """One option for each constructor argument. Those not given are absent from the result."""
    helps = _parameter_help(estimator)
    group = parser.add_argument_group(f"options of {method.name}")
    for name, parameter in inspect.signature(estimator).parameters.items():
        flags = ["--" + name.replace("_", "-")]
        if name == method.k_parameter:
            flags.insert(0, "-k")
        if name == "random_state":
            flags.insert(0, "--seed")
        text = helps.get(name, "")
        settings: dict[str, Any] = {"type": parse_value, "metavar": "VALUE"}
        if isinstance(parameter.default, bool):
            settings = {"action": argparse.BooleanOptionalAction}
        elif parameter.default not in (None, parameter.empty):
            text += f" (default: {parameter.default})"
        group.add_argument(
            *flags,
            dest=name,
            default=argparse.SUPPRESS,
            required=parameter.default is parameter.empty,
            help=text.replace("%", "%%"),
            **settings,
        )


def parse_value(text: str) -> Any:
    """A number, a range such as 1-9, a list with commas, or else the text itself."""
    if "," in text:
        parts = [parse_value(part.strip()) for part in text.split(",")]
        return [each for part in parts for each in (part if isinstance(part, list) else [part])]
    if bounds := re.fullmatch(r"(\d+)[-:](\d+)", text):
        first, last = map(int, bounds.groups())
        if not 0 <= last - first < _MAX_RANGE:
            raise argparse.ArgumentTypeError(f"{text} must rise, by less than {_MAX_RANGE:,}")
        return list(range(first, last + 1))
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def _parameter_help(estimator: type) -> dict[str, str]:
    """The ``name : text`` entries of the docstring, with their indented continuation lines."""
    entries = re.findall(r"^(\w+) : (.*(?:\n {4}.*)*)", inspect.getdoc(estimator) or "", re.M)
    return {name: " ".join(text.replace("`", "").split()) for name, text in entries}

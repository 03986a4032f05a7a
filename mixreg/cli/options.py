"""Command-line options made from an estimator's signature and docstring."""

import argparse
import inspect
import re
from contextlib import suppress
from typing import Any

from mixreg import Method

STANDARDIZE_HELP = "use z-scores (default: if the units of one column would decide the distances)"
_MAX_RANGE = 10_000
_CONSTANTS = {"None": None, "True": True, "False": False}


def add_estimator_options(parser: argparse.ArgumentParser, method: Method, estimator: type) -> None:
    """One option for each constructor argument. `given_settings` reads them back."""
    helps = _parameter_help(estimator)
    group = parser.add_argument_group(f"options of {method.name}")
    destinations = {}
    for name, parameter in _named_parameters(estimator).items():
        flags = ["-k"] if name == method.k_parameter else []
        if name == "random_state" and "seed" not in _named_parameters(estimator):
            flags.append("--seed")
        text = helps.get(name, "")
        settings: dict[str, Any] = {"type": parse_value, "metavar": "VALUE"}
        if isinstance(parameter.default, bool) or parameter.annotation == bool | None:
            settings = {"action": argparse.BooleanOptionalAction}
        elif parameter.default is not None and parameter.default is not parameter.empty:
            text += f" (default: {parameter.default})"
        settings["default"], settings["help"] = argparse.SUPPRESS, text.replace("%", "%%")
        settings["required"] = parameter.default is parameter.empty
        destinations[name] = name
        # A setting may share its name with one of the command's own options.
        if name in ("method", "data") or not add_if_free(
            group, *flags, _flag(name), dest=name, **settings
        ):
            at = destinations[name] = f"{method.name.lower()}_{name}"
            group.add_argument(*flags, _flag(at), dest=at, **settings)
    parser.set_defaults(setting_destinations=destinations)


def add_if_free(parser: Any, *flags: str, **settings: Any) -> bool:
    """Add an option unless one of its flags is taken, and say whether it was added."""
    with suppress(argparse.ArgumentError):
        parser.add_argument(*flags, **settings)
        return True
    return False


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The constructor arguments that the command line gives."""
    given = vars(options)
    return {name: given[at] for name, at in options.setting_destinations.items() if at in given}


def add_column_options(parser: argparse.ArgumentParser, estimator: Any) -> None:
    """One option that names columns for each keyword of ``fit`` after X and y."""
    for name in column_keywords(estimator):
        if name == "sample_weight":
            text = "the column of row weights"
            add_if_free(parser, "--weights", dest=name, metavar="COLUMN", help=text)
        else:
            text = f"the columns of {name}"
            add_if_free(parser, _flag(name), dest=name, nargs="+", metavar="COLUMN", help=text)


def add_standardize_option(parser: argparse.ArgumentParser) -> None:
    """--standardize, unless the estimator has that setting itself."""
    action = argparse.BooleanOptionalAction
    add_if_free(parser, "--standardize", dest="z_scores", action=action, help=STANDARDIZE_HELP)


def column_keywords(estimator: Any) -> list[str]:
    """The keywords of ``fit`` that take a value for each row, other than the labels."""
    after_data = list(_named_parameters(estimator.fit).values())[2:]
    return [
        each.name
        for each in after_data
        if each.name != "y" and (each.default is None or each.default is each.empty)
    ]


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
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def _parameter_help(estimator: type) -> dict[str, str]:
    """The docstring's ``name : text`` entries, without the line that numpydoc gives to the type."""
    type_line = r"(?:\w+|.*, (?:default\b.*|optional))(?=\n {4})"
    entry = rf"^(\w+) : (?:{type_line})?(.*(?:\n {{4}}.*)*)"
    entries = re.findall(entry, inspect.getdoc(estimator) or "", re.M)
    return {name: " ".join(text.replace("`", "").split()) for name, text in entries}


def _named_parameters(function: Any) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {n: p for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

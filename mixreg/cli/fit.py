"""``mixreg fit``: any registered method on a table, in steps that other commands can reuse."""

import argparse
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mixreg import Method, registry
from mixreg.assessment.choosing_k import best_k, elbow
from mixreg.assessment.estimators import input_tag, settings_of, standardized, with_k
from mixreg.base import Estimator
from mixreg.cli.assessing import add_assessment_options, assessed
from mixreg.cli.chunked import add_scheduler_option, perform_on_folder, scheduler
from mixreg.cli.data import (
    Prepared,
    add_data_options,
    is_folder_of_rows,
    prepare,
    read_data,
    with_remedy,
)
from mixreg.cli.options import (
    add_column_options,
    add_estimator_options,
    column_keywords,
    given_settings,
)
from mixreg.cli.results import add_result_options, check_destination
from mixreg.cli.runs import MODEL, RECORD, Run, add_saving_option, deliver_run
from mixreg.errors import InputError, MixregError
from mixreg.inputs import numeric_values
from mixreg.references import resolve
from mixreg.tables import Source

RESULT_FILES = ("clusters.csv", "report.html", MODEL, RECORD)


@dataclass
class Fitted:
    """A fitted estimator."""

    fit: Any
    X: pd.DataFrame
    """The table as it was given to the estimator."""
    standardized_here: bool = False
    """Whether the command made z-scores, for an estimator that has no such setting."""
    elbow: pd.DataFrame | None = None
    """If the command chose among several k, their table."""


def run(words: Sequence[str]) -> int:
    method, options = parse(words)
    check_destination(options, RESULT_FILES)
    with scheduler(options.scheduler):
        done = perform(method, options)
    deliver_run(done, ["fit", *words], options)
    return 0


def perform(method: Method, options: argparse.Namespace) -> Run:
    """Read, fit and assess."""
    estimator = estimator_from(method, options)
    if is_folder_of_rows(options.data):
        return perform_on_folder(method, estimator, options)
    settings = settings_of(estimator)
    data = prepare_for(method, estimator, read_data(options), options)
    fitted = fit_to(method, estimator, data, options)
    outcome = assessed(method, fitted, data, options)
    return Run(data, outcome, settings, fitted.fit, fitted.standardized_here)


def parse(words: Sequence[str], prog: str = "mixreg fit") -> tuple[Method, argparse.Namespace]:
    """The method that the first word names, and the options."""
    known = ", ".join(method.name.lower() for method in registry.methods)
    parser = argparse.ArgumentParser(
        prog=prog,
        usage="%(prog)s METHOD DATA [options]",
        description="Fit a method to a table. For a method's own options: %(prog)s METHOD --help",
    )
    parser.add_argument("method", metavar="METHOD", help=f"one of: {known}")
    add_data_options(parser)
    add_result_options(parser, RESULT_FILES)
    add_saving_option(parser)
    add_scheduler_option(parser)
    if not words or words[0].startswith("-"):
        parser.parse_args(words)
        parser.error("METHOD comes first")
    method = registry.methods[words[0]]
    estimator = resolve(method.estimator)
    if method.kind == "classifier":
        resolve("mixreg.cli.classifiers:add_options")(parser)
    elif method.kind == "clusterer":
        add_assessment_options(parser)
    add_column_options(parser, estimator)
    add_estimator_options(parser, method, estimator)
    if "--seed" not in parser._option_string_actions:
        parser.add_argument("--seed", dest="random_state", type=int, default=1, metavar="N",
                            help="the seed for resampling (default: 1)")  # fmt: skip
    if "--standardize" not in parser._option_string_actions and method.kind != "classifier":
        parser.add_argument("--standardize", dest="z_scores", action="store_true",
                            help="fit the z-scores of the columns")  # fmt: skip
    return method, parser.parse_args(words)


def estimator_from(method: Method, options: argparse.Namespace) -> Any:
    """The unfitted estimator. It always has a seed, so that a run repeats."""
    estimator = resolve(method.estimator)
    seed = inspect.signature(estimator).parameters.get("random_state")
    defaults = {"random_state": 1} if seed is not None and seed.default is None else {}
    return estimator(**{**defaults, **given_settings(options)})


def prepare_for(
    method: Method, estimator: Any, source: Source, options: argparse.Namespace
) -> Prepared:
    """Choose the columns that suit ``estimator``."""
    given = vars(options)
    keywords = {name: given[name] for name in column_keywords(type(estimator)) if given.get(name)}
    groups = []
    if method.kind == "classifier":
        groups = resolve("mixreg.cli.classifiers:reserved_columns")(options)
    return prepare(
        source,
        options,
        keywords=keywords,
        reserved=dict.fromkeys(groups, "groups"),
        text=input_tag(estimator, "string"),
        categorical=input_tag(estimator, "categorical"),
    )


def fit_to(method: Method, estimator: Any, data: Prepared, options: argparse.Namespace) -> Fitted:
    """Fit. A clusterer never sees the known labels."""
    fitted = Fitted(estimator, data.X, getattr(options, "z_scores", False))
    if fitted.standardized_here:
        values = standardized(numeric_values(data.X, allow_gaps=True))
        fitted.X = pd.DataFrame(values, data.X.index, data.X.columns)
    labels = [data.labels] if method.kind == "classifier" else []
    try:
        if ks := _k_to_choose_from(method, estimator):
            if data.arguments:
                raise InputError("With weights or other columns for the fit, give -k one number.")
            fitted.elbow = elbow(estimator, fitted.X, ks)
            fitted.fit = with_k(estimator, best_k(fitted.elbow, len(data.X)))
        fitted.fit.fit(fitted.X, *labels, **data.arguments)
    except (ValueError, TypeError) as error:
        if isinstance(estimator, Estimator) and not isinstance(error, MixregError):
            raise
        # Other estimators refuse bad input with Python's own errors.
        message = str(error) if isinstance(error, MixregError) else f"{method.name}: {error}"
        raise with_remedy(message) from error
    return fitted


def _k_to_choose_from(method: Method, estimator: Any) -> list[int]:
    """The range given to -k, unless the estimator takes a range: a search, or a tree's cuts."""
    if method.kind != "clusterer" or method.k_parameter is None:
        return []
    k = getattr(estimator, method.k_parameter, None)
    searches = inspect.signature(type(estimator)).parameters[method.k_parameter].default is None
    return k if isinstance(k, list) and not (searches or hasattr(estimator, "cut")) else []

"""``mixreg fit``: any registered method on a table, in steps that other commands can reuse."""

import argparse
import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mixreg import Method, registry
from mixreg.abilities import describe
from mixreg.assessment.choosing_k import best_k, elbow
from mixreg.assessment.estimators import input_tag, settings_of, takes_distances, with_k
from mixreg.class_names import checked
from mixreg.cli import classifiers
from mixreg.cli.assessing import add_assessment_options, assessed
from mixreg.cli.chunked import add_scheduler_option, perform_on_folder, scheduler
from mixreg.cli.data import (
    Prepared,
    add_data_options,
    is_folder_of_rows,
    prepare,
    read_data,
    refusals_explained,
)
from mixreg.cli.options import (
    add_column_options,
    add_estimator_options,
    add_if_free,
    add_standardize_option,
    column_keywords,
    given_settings,
)
from mixreg.cli.results import (
    CLUSTERS,
    MODEL,
    RECORD,
    REPORT,
    add_result_options,
    check_destination,
)
from mixreg.cli.runs import Run, add_saving_option, deliver
from mixreg.cli.units import in_fair_units, recorded_settings
from mixreg.distances.matrices import refuse_distances
from mixreg.errors import InputError
from mixreg.notices import notice
from mixreg.references import resolve
from mixreg.storage.z_scored import ZScored, estimator_of
from mixreg.tables import Source

RESULT_FILES = (CLUSTERS, REPORT, MODEL, RECORD)


@dataclass
class Fitted:
    """A fitted estimator."""

    fit: Any
    X: pd.DataFrame
    """The table as it was given to the estimator."""
    model: Any
    """The same fit for rows in the data's units: a `ZScored` if the command made z-scores."""
    elbow: pd.DataFrame | None = None
    """If the command chose among several k, their table."""


def run(words: Sequence[str]) -> int:
    method, options = parse(words)
    check_destination(options, RESULT_FILES)
    with scheduler(options.scheduler):
        done = perform(method, options)
    deliver(done, ["fit", *words], options)
    return 0


def perform(method: Method, options: argparse.Namespace) -> Run:
    """Read, fit, assess, and name the classes."""
    names = _class_names(vars(options).get("class_names"))
    done = _unnamed_run(method, options)
    if names:
        clusters = done.outcome.rows.get("cluster")
        if clusters is None:
            raise InputError(f"{method.name} has no classes to name. Leave out --class-names.")
        names = checked(names, int(clusters.cat.categories.max()))
        estimator_of(done.model).class_names_ = names
        done.outcome.name_classes(names)
    return done


def _class_names(words: list[str] | None) -> Any:
    """A name for each class, or NUMBER=NAME for some. One word may hold them all, with commas."""
    if words and len(words) == 1:
        words = re.split(r",\s*(?=\d+=)" if re.match(r"\d+=", words[0]) else ",", words[0])
    pairs = [found for word in words or () if (found := re.fullmatch(r"(?s)(\d{1,9})=(.*)", word))]
    names = {int(pair[1]): pair[2] for pair in pairs}
    if names and len(names) != len(words or ()):
        raise InputError("--class-names takes a name for each class, or NUMBER=NAME once for some.")
    return names or words


def _unnamed_run(method: Method, options: argparse.Namespace) -> Run:
    estimator = estimator_from(method, options)
    if is_folder_of_rows(options.data):
        return perform_on_folder(method, estimator, options)
    data = prepare_for(method, estimator, read_data(options), options)
    estimator = in_fair_units(method, estimator, data, options)
    settings = recorded_settings(estimator, options)
    try:
        fitted = fit_to(method, estimator, data, options)
    except InputError:
        for note in data.notes:  # They may say where the gaps came from.
            notice(note)
        raise
    with refusals_explained():
        outcome = assessed(method, fitted, data, options)
    return Run(data, outcome, settings, fitted.model)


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
        classifiers.add_options(parser)
    elif method.kind == "clusterer":
        add_assessment_options(parser)
    add_column_options(parser, estimator)
    add_estimator_options(parser, method, estimator)
    text = "the seed for resampling (default: 1)"
    add_if_free(parser, "--seed", dest="random_state", type=int, default=1, metavar="N", help=text)
    if method.kind != "classifier":
        add_standardize_option(parser)
        text = "a name for each class in order, or NUMBER=NAME for some"
        add_if_free(parser, "--class-names", nargs="+", metavar="NAME", help=text)
    weighted = any(word.partition("=")[0] == "--weights" for word in words)
    if weighted and add_if_free(parser, "--weights"):
        raise InputError(f"{method.name} takes no weights: it counts each row once.")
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
    groups = classifiers.reserved_columns(options) if method.kind == "classifier" else []
    wanted = estimator.columns_in(source.frame.columns) if "columns_in" in method.offers else []
    return prepare(
        source,
        options,
        keywords=keywords,
        wanted=wanted,
        reserved=dict.fromkeys(groups, "groups"),
        text=input_tag(estimator, "string"),
        categorical=input_tag(estimator, "categorical"),
    )


def fit_to(method: Method, estimator: Any, data: Prepared, options: argparse.Namespace) -> Fitted:
    """Fit. A clusterer never sees the known labels."""
    if not takes_distances(estimator):
        refuse_distances(data.X)
    scaled = ZScored.of(estimator, data.X) if getattr(options, "z_scores", False) else None
    X, table = data.X if scaled is None else scaled.z_scores(data.X), None
    labels = [data.labels] if method.kind == "classifier" else []
    with refusals_explained(estimator):
        if ks := _k_to_choose_from(method, estimator):
            if data.arguments:
                raise InputError("With weights or other columns for the fit, give -k one number.")
            table = elbow(estimator, X, ks)
            estimator = with_k(estimator, best_k(table, len(X)))
        estimator.fit(X, *labels, **data.arguments)
    model = estimator if scaled is None else ZScored(estimator, scaled.center, scaled.scale)
    return Fitted(estimator, X, model, table)


def _k_to_choose_from(method: Method, estimator: Any) -> list[int]:
    """The range given to -k, unless the estimator takes a range: a search, or a tree's cuts."""
    if method.kind != "clusterer" or method.k_parameter is None:
        return []
    k = settings_of(estimator).get(method.k_parameter)
    return k if isinstance(k, list) and describe(estimator).several_k is None else []

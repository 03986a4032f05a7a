"""``mixreg compare``: several methods on one table."""

import argparse
from collections.abc import Sequence

import pandas as pd

from mixreg import registry
from mixreg.assessment.comparison import Comparison, compare
from mixreg.assessment.estimators import settings_of, takes_distances
from mixreg.assessment.indices import adjusted_rand
from mixreg.cli.data import add_data_options, prepare, read_data, refusals_explained
from mixreg.cli.options import STANDARDIZE_HELP, parse_value
from mixreg.cli.results import (
    CLUSTERS,
    MODEL,
    RECORD,
    REPORT,
    add_result_options,
    check_destination,
)
from mixreg.cli.runs import Run, add_saving_option, deliver
from mixreg.errors import InputError
from mixreg.report.outcome import Outcome, Plot, outcome_of
from mixreg.report.rows import write_csv
from mixreg.storage.z_scored import ZScored

RESULT_FILES = (CLUSTERS, REPORT, "comparison.csv", MODEL, RECORD)
SETTINGS = ("k", "methods", "metric", "standardize", "n_resamples", "random_state", "n_jobs")


def run(words: Sequence[str]) -> int:
    options = parse(words)
    check_destination(options, RESULT_FILES)
    deliver(perform(options), ["compare", *words], options)
    return 0


def perform(options: argparse.Namespace) -> Run:
    """Read and compare; with --out, also fit the recommendation."""
    # Text is left out, as it may be the answer, unless it is asked for by name or by the metric.
    name = str(options.metric)
    text = registry.metrics[name].mixed if name in registry.metrics else bool(options.columns)
    data = prepare(read_data(options), options, text=text)
    settings = {name: getattr(options, name) for name in SETTINGS}
    with refusals_explained():
        result = compare(data.X, **settings)
    settings["standardize"] = result.standardized
    if data.labels is not None:
        known = data.labels.loc[result.clusters.index].dropna()
        if known.empty:
            raise InputError(f"Column {known.name!r} holds no labels.")
        found = result.clusters.loc[known.index]
        result.table["labels"] = [adjusted_rand(known, found[key]) for key in found]
        result.notes.append(f"The column 'labels' is the adjusted Rand index with {known.name}.")

    if len(result.outliers):
        data = data.without(result.outliers)
        if takes_distances(result.estimator):
            data.X = data.X.drop(columns=data.X.columns[result.outliers])

    table = result.table.reset_index()
    values = {
        "n_rows": len(data.X),
        "columns": list(data.X.columns),
        **{name: getattr(result, name) for name in ("method", "k", "reason")},
        "table": table.to_dict("records"),
    }
    rows = pd.DataFrame({"cluster": pd.Categorical([1]).repeat(len(data.X))}, data.X.index)
    plots = [Plot("Comparison", result.plot)]
    outcome = Outcome(result.summary(), lambda: rows, values, settings, plots)
    done = Run(data, outcome, settings)
    done.files["comparison.csv"] = lambda path: write_csv(path, dict(table.items()))
    if options.out is not None and result.estimator is not None:
        with refusals_explained():
            _add_recommended(done, result)
    return done


def _add_recommended(done: Run, result: Comparison) -> None:
    """Fit the recommendation to every row, for the files."""
    outcome, data, done.model = done.outcome, done.data, result.estimator
    if result.standardized and "standardize" not in settings_of(result.estimator):
        done.model = ZScored.of(result.estimator, data.X)
        result.estimator.fit(done.model.z_scores(data.X))
    else:
        result.estimator.fit(data.X)
    chosen = outcome_of(done.model, data.X, "clusterer", labels=data.labels)
    chosen.summary.headline = ""
    outcome.summary.extend(chosen.summary)
    outcome.rows, outcome.data = chosen.rows, chosen.data
    outcome.plots += chosen.plots


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The options."""
    parser = argparse.ArgumentParser(
        prog="mixreg compare",
        usage="%(prog)s DATA [options]",
        description="Try mixtures, k-means, trees and densities, and recommend one.",
    )
    add_data_options(parser)
    add = parser.add_argument_group("the comparison").add_argument
    add("-k", type=parse_value, help="the numbers of clusters, such as 2-6 (default: any)")
    add(
        "--methods",
        nargs="+",
        metavar="METHOD",
        help="any clusterers, such as kmeans,hdbscan (default: the usual ones, and plugins')",
    )
    add("--metric", help="any metric of hclust: gower for mixed columns, precomputed for distances")
    add("--standardize", action=argparse.BooleanOptionalAction, help=STANDARDIZE_HELP)
    add("--n-resamples", type=int, default=20, metavar="B", help="bootstrap samples (default: 20)")
    add("--seed", dest="random_state", type=int, default=1, metavar="N", help="default: 1")
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    add_result_options(parser, RESULT_FILES)
    add_saving_option(parser)
    options = parser.parse_args(words)
    if options.methods:
        options.methods = " ".join(options.methods).replace(",", " ").split()
    return options

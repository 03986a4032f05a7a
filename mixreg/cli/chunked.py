"""``mixreg fit`` on a folder of Parquet files, which stays in Dask."""

import argparse
import importlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Method
from mixreg.assessment.estimators import input_tag, settings_of
from mixreg.chunked import ChunkedClusterer
from mixreg.cli.data import prepare
from mixreg.cli.options import column_keywords
from mixreg.cli.runs import Run
from mixreg.cli.units import in_fair_units
from mixreg.data.missing_codes import keep_missing_codes
from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.report.outcome import outcome_of
from mixreg.report.rows import beside_clusters
from mixreg.tables import Source

_FIRST_ROWS = 10_000
_CONNECT_SECONDS = 10
_IN_MEMORY_ONLY = ("labels", "names", "drop_incomplete", "stability", "gap")


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    """--scheduler."""
    text = "the Dask scheduler whose workers read a Parquet folder, or share the starts and cells"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=text)


@contextmanager
def scheduler(address: str | None) -> Iterator[None]:
    """Send Dask's and joblib's work to the cluster at ``address``, if there is one."""
    if address is None:
        yield
        return
    import joblib

    try:
        client = _dask("distributed").Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def perform_on_folder(method: Method, estimator: Any, options: argparse.Namespace) -> Run:
    """Fit to all the rows. The first rows choose the columns, and a sample is assessed."""
    if not isinstance(estimator, ChunkedClusterer):
        raise InputError(
            f"{method.name} takes a file, not a folder. mclust, mixture and kmeans take both."
        )
    if given := [name for name in _IN_MEMORY_ONLY if getattr(options, name, None)]:
        flag = given[0].replace("_", "-")
        raise InputError(f"--{flag} needs a table in memory: give a file, not a folder.")
    if options.missing not in (None, ["none"]) or options.skip is not None:
        raise InputError("--skip and codes for --missing need a file, not a folder.")
    folder = Path(options.data)
    try:
        table = _dask("dataframe").read_parquet(folder.resolve())
        heads = table.partitions[:4].map_partitions(pd.DataFrame.head, _FIRST_ROWS)
        first = heads.compute().head(_FIRST_ROWS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {folder} as a folder of Parquet files: {error}") from error
    if first.empty:
        raise InputError(
            f"{folder} holds no Parquet file with rows. Give a file, or such a folder."
        )
    source = Source(first.reset_index(drop=True), folder.name)
    keywords = {k: own for k in column_keywords(type(estimator)) if (own := vars(options).get(k))}
    data = prepare(source, options, keywords=keywords, text=input_tag(estimator, "string"))
    extras = {key: table[[*pd.DataFrame(own)]] for key, own in data.arguments.items()}
    estimator = in_fair_units(method, estimator, data, options)
    settings = settings_of(estimator)
    with keep_missing_codes() if options.missing else nullcontext():
        fit = estimator.fit(table[list(data.X.columns)], **extras)

    sample, n_rows = fit.on_sample(), len(fit.labels_)
    outcome = outcome_of(sample, fit.data_, method.kind)
    own = fit.summary()
    outcome.summary = replace(
        outcome.summary,
        headline=own.headline,
        facts=outcome.summary.facts | own.facts,
        tables=outcome.summary.tables | own.tables,
        methods=outcome.summary.methods.replace(sample.summary().methods, own.methods),
    )
    if fit.is_sampled:
        outcome.summary.notes.append(
            f"All rows were fitted; profiles and plots describe a random {len(fit.data_):,}."
        )
    outcome.rows = fit.row_results()
    if options.out is not None and hasattr(fit, "predict_proba"):
        try:
            outcome.rows = _with_probabilities(outcome.rows, fit, table[list(data.X.columns)])
        except InputError as error:
            outcome.summary.notes.append(str(error))
    outcome.values |= {"n_rows": n_rows, "sizes": fit.clusters_.value_counts(sort=False).tolist()}
    everyone = pd.DataFrame(index=pd.RangeIndex(n_rows))
    data = replace(data, X=fit.data_, table=fit.data_, names=everyone, rows=np.arange(n_rows))
    return Run(data, outcome, settings, fit)


def _with_probabilities(rows: pd.DataFrame, fit: Any, table: Any) -> pd.DataFrame:
    size = 24 * len(rows) * len(rows["cluster"].cat.categories)
    require_memory(size, "Adding probabilities to clusters.csv", "mixreg predict writes them.")
    parts = filter(len, (part.compute() for part in table.partitions))
    with keep_missing_codes():  # The fit has accepted these values.
        shares = np.concatenate([fit.predict_proba(part) for part in parts])
    return beside_clusters(rows, fit, shares)


def _dask(part: str) -> Any:
    try:
        return importlib.import_module(f"dask.{part}")
    except ImportError as error:
        raise InputError(
            'Folders and schedulers need Dask. Install mixreg with its extra: pip install ".[dask]"'
        ) from error

"""``mixreg predict``: a saved model's verdict on each row of a table."""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Method, registry
from mixreg.arrays import Floats
from mixreg.assessment.estimators import input_tag
from mixreg.base import Estimator, cluster_numbers
from mixreg.classification.classifier import Classifier, basic_predictions
from mixreg.cli.data import Prepared, add_data_options, prepare, read_data, refusals_explained
from mixreg.cli.options import column_keywords
from mixreg.cli.results import CLUSTERS, MODEL, check_destination, json_ready, write_files
from mixreg.errors import InputError
from mixreg.notices import notice
from mixreg.report.rows import write_rows
from mixreg.storage.archive import MAX_BYTES
from mixreg.storage.model_file import read_model
from mixreg.storage.z_scored import ZScored, estimator_of
from mixreg.tables import Source
from mixreg.tables.columns import as_categories, find_columns
from mixreg.words import listed, printable


def run(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    name = CLUSTERS
    if options.out is not None and options.out.suffix.lower() == ".csv":
        options.out, name = options.out.parent, options.out.name
    check_destination(options, [name])
    path = options.model / MODEL if options.model.is_dir() else options.model
    model, header = read_model(path, options.max_bytes)
    fit = estimator_of(model)
    if not hasattr(fit, "predict"):
        raise InputError(
            f"{header['method']} describes the rows that it was fitted to, and has no rule for "
            "new ones. Fit a classifier, such as knn, to its clusters."
        )
    source = read_data(options, header.get("reading"))
    method, columns = registry.methods[header["method"]], header.get("columns")
    if "predictions" in method.offers and hasattr(fit, "feature_names_in_") and not options.columns:
        columns = [name for name in columns or () if name in source.frame]  # It says what it needs.
    data = _prepared(fit, columns or header.get("columns"), source, options)
    for note in data.notes:
        notice(note)
    with refusals_explained(fit):
        results = _results(model, method, _with_other_columns(model, data, source), data.X)

    write = partial(
        write_rows, names=data.names, used=data.rows, labels=data.labels, results=results
    )
    if options.out is not None:
        write_files(options, {name: write})
    if options.json:
        sizes = results.iloc[:, 0].value_counts(sort=False).sort_index()
        values = {"n_rows": len(data.X), "columns": list(data.X), "groups": sizes.index.tolist()}
        print(
            json.dumps(json_ready({"method": header["method"], **values, "sizes": sizes.tolist()}))
        )
    elif options.out is None:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name))
            with Path(folder, name).open(encoding="utf-8-sig") as file:
                parts = iter(partial(file.read, 2**20), "")
                sys.stdout.writelines(map(printable, parts) if sys.stdout.isatty() else parts)
    return 0


def _prepared(
    fit: Any, columns: list[str] | None, source: Source, options: argparse.Namespace
) -> Prepared:
    """The model's columns: by name, or in the order of --columns."""
    if columns is not None and not options.columns:
        present = {str(name).casefold() for name in source.frame.columns}
        if missing := [name for name in columns if name.casefold() not in present]:
            raise InputError(
                f"{source.name} lacks {listed(map(repr, missing))}, which the model uses. Its "
                f"columns are {listed(source.frame.columns, 40)}. If they have other names, give "
                f"them with --columns, in the order {listed(columns, 40)}."
            )
        options.columns, by_name = columns, True
    else:
        options.columns, by_name = find_columns(source.frame, options.columns), False
    text, categorical = input_tag(fit, "string"), input_tag(fit, "categorical")
    data = prepare(source, options, text=text, categorical=categorical, note_columns=False)
    count = getattr(fit, "n_features_in_", data.X.shape[1]) if columns is None else len(columns)
    if data.X.shape[1] != count:
        raise InputError(
            f"The model takes {count} columns, not the {data.X.shape[1]} here "
            f"({listed(data.X.columns)}). Choose them, in order, with --columns."
        )
    if not by_name:
        data.notes.append(f"Columns are taken in this order: {listed(data.X.columns)}.")
    data.X = data.X.set_axis(columns or range(count), axis=1)
    return data


def _with_other_columns(model: Any, data: Prepared, source: Source) -> pd.DataFrame:
    """Our estimators pick their own columns, and may want others, such as covariates."""
    picks = isinstance(model, Estimator) and hasattr(model, "feature_names_in_")
    if not picks or not column_keywords(type(model)):
        return data.X
    others = {
        name: (source.frame[name] if source.is_scale(name) else as_categories(source, name))
        .iloc[data.rows]
        .set_axis(data.X.index)
        for name in source.frame.columns.difference(data.X.columns)
    }
    return pd.concat([data.X, pd.DataFrame(others, data.X.index)], axis=1)


def _results(model: Any, method: Method, X: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """The class or cluster first, then what the model says of its certainty. ``own`` holds
    the columns of X that were fitted."""
    fit, kind = estimator_of(model), method.kind
    if "predictions" in method.offers:
        return pd.DataFrame(model.predictions(X))
    if kind == "classifier":
        found = model.predictions(X) if isinstance(fit, Classifier) else basic_predictions(model, X)
        return pd.DataFrame(found)
    labels = np.asarray(model.predict(X), np.int64)
    known = getattr(getattr(fit, "clusters_", None), "cat", None)
    count = max(int(labels.max()) + 1, 0 if known is None else int(known.categories.max()))
    empty = (labels < 0) & own.isna().all(axis=1).to_numpy()
    columns: dict[str, Any] = {"cluster": cluster_numbers(labels, X.index, count, empty).array}
    if hasattr(fit, "predict_proba"):
        shares = np.asarray(model.predict_proba(X))
        columns["uncertainty"] = np.where(empty, np.nan, 1 - shares.max(axis=1))
        # A last column beyond the clusters is that of noise, which is cluster 0.
        numbers = list(range(1, shares.shape[1] + 1))
        if vars(fit).get("noise_weight_") is not None and shares.shape[1] == count + 1:
            numbers[-1] = 0
        columns |= {f"probability_{n}": share for n, share in zip(numbers, shares.T, strict=True)}
    if hasattr(fit, "score_samples") and kind == "density":
        columns["log_density"] = _log_density(model, X)
        columns["density"] = np.exp(columns["log_density"])
    return pd.DataFrame(columns, X.index)


def _log_density(model: Any, X: pd.DataFrame) -> Floats:
    """In the data's units. The logarithm of a model's own ``density`` is -inf for far rows."""
    found: Floats = np.asarray(model.score_samples(X))
    if isinstance(model, ZScored):
        found = found - X.notna().to_numpy() @ np.log(model.scale.to_numpy())
    elif isinstance(model, Estimator) and model.scale_ is not None:
        found = found - model.match_columns(X).notna().to_numpy() @ np.log(model.scale_)
    return found


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mixreg predict",
        usage="%(prog)s MODEL DATA [options]",
        description="Apply a saved model to a table, and print CSV. Columns are found by name.",
    )
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model file, or its folder")
    add_data_options(parser)
    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="PATH", help="a .csv file, or a folder for clusters.csv")
    add("--overwrite", action="store_true", help="replace the file if it exists")
    add("--json", action="store_true", help="print the sizes of the groups as one JSON object")
    add("--max-bytes", type=float, default=MAX_BYTES, metavar="N", help="the model's most memory")
    return parser

"""``mixreg predict``: a saved model's verdict on each row of a table."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixreg import Method, registry
from mixreg.arrays import Floats
from mixreg.assessment.estimators import input_tag
from mixreg.base import Estimator, cluster_numbers
from mixreg.class_names import named_rows, names_of
from mixreg.classification.classifier import Classifier, basic_predictions
from mixreg.cli.data import (
    Prepared,
    add_data_options,
    is_folder_of_rows,
    prepare,
    read_data,
    refusals_explained,
)
from mixreg.cli.options import column_keywords
from mixreg.cli.results import CLUSTERS, MODEL, check_destination, json_ready, write_files
from mixreg.errors import InputError
from mixreg.notices import notice
from mixreg.report.rows import Columns, probability_columns, row_columns, write_parts
from mixreg.storage.archive import MAX_BYTES
from mixreg.storage.model_file import read_model
from mixreg.storage.z_scored import ZScored, estimator_of
from mixreg.tables import Source
from mixreg.tables.columns import as_categories, find_columns
from mixreg.tables.folders import folder_parts, whole_folder
from mixreg.words import listed, printable


@dataclass
class Tally:
    """What --json says of the rows so far."""

    n_rows: int = 0
    columns: list[Any] = field(default_factory=list)
    sizes: Counter[Any] = field(default_factory=Counter)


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
    tally = Tally()
    parts = _predicted(model, header, options, tally)
    parts = chain([next(parts)], parts)  # A bad table is refused before any folder is made.
    write = partial(write_parts, parts=parts)
    if options.out is not None:
        write_files(options, {name: write})
    if options.json:
        for _ in parts:  # Unless a file has taken them.
            pass
        groups = sorted(tally.sizes)
        values = {"method": header["method"], "n_rows": tally.n_rows, "columns": tally.columns}
        values |= {"groups": groups, "sizes": [tally.sizes[group] for group in groups]}
        if names := names_of(fit):
            values["class_names"] = list(names.values())
        print(json.dumps(json_ready(values)))
    elif options.out is None:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name))
            with Path(folder, name).open(encoding="utf-8-sig") as file:
                text = iter(partial(file.read, 2**20), "")
                sys.stdout.writelines(map(printable, text) if sys.stdout.isatty() else text)
    return 0


def _predicted(
    model: Any, header: dict[str, Any], options: argparse.Namespace, tally: Tally
) -> Iterator[Columns]:
    """The lines of the CSV file, for each part of DATA."""
    fit, method = estimator_of(model), registry.methods[header["method"]]
    parts: Any = [None]
    if is_folder_of_rows(options.data):
        # A person's rows may lie in several files.
        by_person, folder = "id" in column_keywords(type(fit)), Path(options.data)
        parts = [whole_folder(folder)] if by_person else folder_parts(folder)
    first, naming, said = 1, None, set()
    for part in parts:
        source, columns = read_data(options, header.get("reading"), part), header.get("columns")
        picks = "predictions" in method.offers and hasattr(fit, "feature_names_in_")
        if picks and not options.columns:  # It says what it needs.
            columns = [name for name in columns or () if name in source.frame] or columns
        try:
            data = _prepared(fit, columns, source, copy(options))
            for note in (note for note in data.notes if note not in said):
                notice(note)
            with refusals_explained(fit):
                results = row_predictions(
                    model, method, _with_other_columns(model, data, source), data.X
                )
        except InputError as error:
            if part is None or part.name in str(error):
                raise
            raise InputError(f"In {part.name}: {error}") from error
        said.update(data.notes)
        if naming is None:  # The first part decides which columns name the rows.
            naming = data.names.columns
        else:
            data.names = source.frame.reindex(columns=naming)
        tally.n_rows, tally.columns = tally.n_rows + len(data.X), list(data.X)
        tally.sizes.update(results.iloc[:, 0].value_counts(sort=False).to_dict())
        results = named_rows(results, names_of(fit))
        yield row_columns(data.names, data.rows, data.labels, results, first)
        first += len(data.names)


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


def row_predictions(model: Any, method: Method, X: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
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
        columns |= probability_columns(fit, model.predict_proba(X), empty)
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

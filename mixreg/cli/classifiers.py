"""What ``mixreg fit`` adds for a classifier: validation, so that no training error leads."""

import argparse
from typing import TYPE_CHECKING, Any

import pandas as pd

from mixreg.cli.data import Prepared, read_companion
from mixreg.cli.options import parse_value
from mixreg.errors import InputError

if TYPE_CHECKING:
    from mixreg.classification.result import Validation


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add --groups, --folds and --test."""
    group = parser.add_argument_group("validation")
    group.add_argument(
        "--groups",
        metavar="COLUMN",
        help="the column that names each row's sample; its replicates are held out together",
    )
    scheme = group.add_mutually_exclusive_group()
    scheme.add_argument(
        "--folds",
        type=parse_value,
        metavar="N",
        help="the folds of cross-validation, or loo to leave out one row or group at a time "
        "(default: loo where that is quick, otherwise 10)",
    )
    scheme.add_argument(
        "--test", metavar="FILE", help="validate on this table, which has the same columns"
    )


def reserved_columns(options: argparse.Namespace) -> list[str]:
    """The columns that these options name, which are not measurements."""
    return [] if options.groups is None else [options.groups]


def validate(fit: Any, data: Prepared, options: argparse.Namespace) -> "Validation":
    """Validate as the options ask."""
    from mixreg.classification.labels import class_names
    from mixreg.classification.validation import cross_validate, validate_on_test

    X, y, table = data.X, data.labels, data.table
    groups = None if options.groups is None else _column(table, options.groups, "The table")
    if options.test is None:
        seed, n_jobs = getattr(options, "random_state", 1), getattr(options, "n_jobs", None)
        return cross_validate(
            fit, X, y, groups=groups, folds=options.folds, random_state=seed, n_jobs=n_jobs
        )
    test = read_companion(options.test, options, data.reading)
    if groups is not None:
        theirs = class_names(_column(test, options.groups, "The test set").unique())
        if shared := sorted({*class_names(groups.unique())} & {*theirs}):
            raise InputError(
                f"Group '{shared[0]}' of column {options.groups!r} is in both the training and "
                "the test set, which hides errors. Keep the replicates of a sample in one of them."
            )
    labels = None if y is None else _column(test, y.name, "The test set")
    return validate_on_test(fit, test, labels)


def _column(table: pd.DataFrame, name: Any, which: str) -> pd.Series:
    if name not in table.columns:
        known = ", ".join(map(str, table.columns[:20]))
        raise InputError(f"{which} has no column {name!r}. Its columns begin: {known}.")
    column: pd.Series = table[name]
    return column

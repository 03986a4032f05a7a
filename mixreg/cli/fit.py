"""``mixreg fit``: any registered method on a table."""

import argparse
import inspect
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from mixreg import registry
from mixreg.cli.options import add_estimator_options
from mixreg.notices import notice
from mixreg.references import resolve
from mixreg.tables import read_table


def run(words: Sequence[str]) -> int:
    known = ", ".join(method.name.lower() for method in registry.methods)
    parser = argparse.ArgumentParser(prog="mixreg fit", description="Fit a method to a table.")
    parser.add_argument("method", metavar="METHOD", help=f"one of: {known}")
    parser.add_argument("data", metavar="DATA", help="a file, or the name of a bundled data set")
    parser.add_argument("--columns", nargs="+", metavar="NAME", help="the columns to use")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    if not words or words[0].startswith("-"):
        parser.parse_args(words)
        parser.error("METHOD comes first")
    method = registry.methods[words[0]]
    estimator = resolve(method.estimator)
    add_estimator_options(parser, method, estimator)
    options = vars(parser.parse_args(words))

    table = read_table(options["data"])
    used = table[options["columns"]] if options["columns"] else table.select_dtypes("number")
    if set_aside := [str(name) for name in table.columns if name not in used.columns]:
        notice(f"not used: {', '.join(set_aside)}")
    names = inspect.signature(estimator).parameters
    fit = estimator(**{name: options[name] for name in names if name in options}).fit(used)
    print(json.dumps(_result(fit)) if options["json"] else fit.summary())
    return 0


def _result(fit: Any) -> dict[str, Any]:
    scalars = {
        name[:-1]: np.asarray(value).item()
        for name, value in vars(fit).items()
        if name.endswith("_") and np.isscalar(value)
    }
    return {
        "n_rows": len(fit.data_),
        "columns": [str(name) for name in fit.data_.columns],
        "sizes": fit.clusters_.value_counts(sort=False).tolist(),
        **scalars,
    }

"""``mixreg validate METHOD DATA``."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from mixreg import Case, Method, registry
from mixreg.cli.data import add_data_options, read_data
from mixreg.cli.fit import estimator_from, fit_to, prepare_for
from mixreg.cli.options import add_column_options, add_estimator_options, add_standardize_option
from mixreg.cli.results import add_result_options, check_destination, write_files
from mixreg.references import resolve
from mixreg.settings import positive_number
from mixreg_validation.certificate import FILES
from mixreg_validation.certifying import certify_fit
from mixreg_validation.findings import Verdict


def run(words: Sequence[str]) -> int:
    method = registry.methods[words[0]]
    options = _parser(method).parse_args(words)
    if options.time_limit is not None:
        positive_number("--time-limit", options.time_limit)
    check_destination(options, FILES)
    estimator = estimator_from(method, options)
    data = prepare_for(method, estimator, read_data(options), options)
    fitted = fit_to(method, estimator, data, options)
    labels = {"y": data.labels} if method.kind == "classifier" else {}
    case = Case(data.name, fitted.X, fitted.fit.get_params(deep=False), labels | data.arguments)
    certificate = certify_fit(fitted.fit, case, options.twin, options.time_limit)
    certificate = replace(certificate, notes=[*data.notes, *certificate.notes])
    try:
        if options.out is not None:
            write_files(options, certificate.writers())
    finally:
        print(certificate.to_json() if options.json else certificate)
    return int(certificate.verdict is Verdict.MISMATCH)


def _parser(method: Method) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mixreg validate",
        usage="%(prog)s METHOD DATA [options]",
        description="Fit a table here and in real R, and certify how the two compare. "
        "The status is 1 on a mismatch.",
    )
    parser.add_argument("method", metavar="METHOD")
    add_data_options(parser)
    add_result_options(parser, FILES)
    add = parser.add_argument_group("R").add_argument
    add("--twin", nargs="+", default=[], metavar="NAME", help="the twins (default: all that suit)")
    add("--time-limit", type=float, metavar="SECONDS", help="give up if R takes longer")
    estimator = resolve(method.estimator)
    add_column_options(parser, estimator)
    add_estimator_options(parser, method, estimator)
    add_standardize_option(parser)
    parser.set_defaults(groups=None)  # No folds are made here.
    return parser

"""``mixreg check-plugin``."""

import argparse
from collections import Counter
from collections.abc import Sequence

from mixreg.kit.contract import findings


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mixreg check-plugin",
        description="Check that an installed plugin keeps its contract. The status is 1 if not.",
    )
    add = parser.add_argument
    add("name", metavar="NAME", help="a plugin, or one of its parts, such as a method or a family")
    add(
        "--with-r",
        action=argparse.BooleanOptionalAction,
        help="insist on the R twins, or skip them (default: run them if R is there)",
    )
    add(
        "--expect-failure",
        nargs="+",
        default=[],
        metavar="CHECK",
        help="scikit-learn's checks that do not suit the method",
    )
    options = parser.parse_args(words)
    counts: Counter[str] = Counter()
    for finding in findings(options.name, options.with_r, options.expect_failure):
        print(finding, flush=True)
        counts[finding.status] += 1
    print(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped.")
    return int(counts["FAILED"] > 0)

"""Runs the named suites, or all of them, and prints a Markdown table for each."""

import argparse
import importlib
import math
from pathlib import Path

from benchmarks import harness

SUITES = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
LEAST_SECONDS = 0.01
"""The general target of 2x holds where the peer takes longer than this."""


def megabytes(seconds: float) -> str:
    """A time that was worked out from others has no memory figure."""
    peak = getattr(seconds, "megabytes", math.nan)
    return "-" if math.isnan(peak) else f"{peak:,.{int(peak < 10)}f}"


def line(row: harness.Row) -> str:
    ratio = row.peer_seconds / row.seconds
    target = "-"
    if row.target is not None and (row.peer_seconds > LEAST_SECONDS or row.target > 2):
        target = f"{row.target:g}x{'' if ratio >= row.target else ', missed'}"
    return (
        f"| {row.work} | {row.peer} | {row.peer_seconds:.3g} s | {row.seconds:.3g} s "
        f"| {ratio:.1f}x | {target} "
        f"| {megabytes(row.seconds)} ({megabytes(row.peer_seconds)}) | {row.quality} |"
    )


parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
parser.add_argument(
    "--only", nargs="+", default=[], metavar="WORD", help="the rows whose names hold any of these"
)
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"there is no suite {min(unknown)!r}; choose from {', '.join(SUITES)}")
harness.chosen_words += options.only
for suite in options.suites or SUITES:
    print(f"\n### {suite}\n")
    print("| Work | Peer | Peer's time | mixreg | Ratio | Target | Peak MB (peer's) | Results |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for row in importlib.import_module(f"benchmarks.bench_{suite}").rows():
        if harness.wanted(row.work):
            print(line(row), flush=True)

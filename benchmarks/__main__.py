"""Runs the named suites, or all of them, and prints a Markdown table for each."""

import importlib
import sys
from pathlib import Path


def megabytes(seconds: float) -> str:
    """A time that was worked out from others has no memory figure."""
    return f"{seconds.megabytes:,.0f}" if hasattr(seconds, "megabytes") else "-"


suites = [path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")]
for suite in sys.argv[1:] or sorted(suites):
    print(f"\n### {suite}\n")
    print("| Work | Peer | Peer's time | mixreg | Ratio | Target | Peak MB (peer's) | Results |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for row in importlib.import_module(f"benchmarks.bench_{suite}").rows():
        ratio = row.peer_seconds / row.seconds
        print(
            f"| {row.work} | {row.peer} | {row.peer_seconds:.3g} s | {row.seconds:.3g} s "
            f"| {ratio:.1f}x | {row.target:g}x{'' if ratio >= row.target else ', missed'} "
            f"| {megabytes(row.seconds)} ({megabytes(row.peer_seconds)}) | {row.quality} |",
            flush=True,
        )

"""``mixreg new-plugin``."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from mixreg.kit.scaffold import KINDS, write_package


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mixreg new-plugin",
        description="Write an installable plugin that works and has a test, for you to edit.",
    )
    add = parser.add_argument
    add("name", metavar="NAME", help="letters, digits and hyphens, such as k-medoids")
    add("--kind", choices=KINDS, required=True, help="what it adds to mixreg")
    add("--out", type=Path, metavar="DIR", help="the package's folder (default: NAME)")
    options = parser.parse_args(words)
    folder = options.out or Path(options.name)
    files = write_package(options.name, options.kind, folder)
    print("Wrote", *(f"  {file}" for file in files), sep="\n")
    print(f"Next:\n  pip install -e {shlex.quote(str(folder.absolute()))}")
    print(f"  mixreg check-plugin {options.name}")
    return 0

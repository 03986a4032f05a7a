"""``mixreg new-plugin``."""

import argparse
import os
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
    place = str(folder.absolute())
    quoted = f'"{place}"' if os.name == "nt" else shlex.quote(place)  # cmd.exe keeps single quotes.
    print(f"Next:\n  pip install -e {quoted}")
    print(f"  mixreg check-plugin {options.name}")
    return 0

"""``mixreg plugins``: what the registry holds."""

import argparse
from collections.abc import Sequence

from mixreg import registry


def run(words: Sequence[str]) -> int:
    argparse.ArgumentParser(
        prog="mixreg plugins",
        description="List everything that is registered. The status is 1 if a plugin is faulty.",
    ).parse_args(words)
    for catalogue in registry.CATALOGUES:
        rows = [(e.name, catalogue.provider(e.name), e.description) for e in catalogue]
        if not rows:
            continue
        name_width, provider_width = (max(len(row[j]) for row in rows) for j in (0, 1))
        print(f"{catalogue.noun[0].upper()}{catalogue.noun[1:]}s")
        for name, provider, description in rows:
            print(f"  {name:<{name_width}}  {provider:<{provider_width}}  {description}".rstrip())
        print()
    problems = registry.problems()
    if problems:
        print("Faults", *(f"  {problem}" for problem in problems), sep="\n")
    return 1 if problems else 0

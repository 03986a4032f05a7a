"""``mixreg validate`` and ``mixreg install-r``."""

import argparse
from collections.abc import Sequence

from mixreg import registry
from mixreg_validation import comparison, installs
from mixreg_validation.comparison import Comparison
from mixreg_validation.session import RSession


def validate(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mixreg validate",
        description="Run every registered R twin against real R. The status is 1 on a mismatch.",
    )
    parser.add_argument("--twin", nargs="+", metavar="NAME", help="run only these twins")
    parser.add_argument("--verbose", action="store_true", help="one line for every field")
    options = parser.parse_args(words)
    twins = [registry.r_twins[name] for name in options.twin or ()] or list(registry.r_twins)

    versions: dict[str, None] = {}
    verdicts: list[bool] = []
    for r, comparisons in comparison.validate(twins):
        if not verdicts:
            print(_line("twin", "case", "values", "exempt", "largest difference", "verdict"))
        versions[", ".join(r.versions)] = None
        by_case: dict[str, list[Comparison]] = {}
        for each in comparisons:
            by_case.setdefault(each.case, []).append(each)
        for fields in by_case.values():
            verdicts.append(all(each.agrees for each in fields))
            for group in [[each] for each in fields] if options.verbose else [fields]:
                print(_describe(group), flush=True)
        print(f"  compared: {', '.join(dict.fromkeys(each.field for each in comparisons))}")
    print("\nDifferences are relative. Exempt values are those that rounding decides in R itself.")
    print(f"Against: {'; '.join(versions)}")
    print(f"{sum(verdicts)} of {len(verdicts)} cases agree with R.")
    return 0 if all(verdicts) and not registry.problems() else 1


def install_r(words: Sequence[str]) -> int:
    argparse.ArgumentParser(
        prog="mixreg install-r",
        description="Fetch R, rpy2 and the packages of every R twin from conda-forge into a cache "
        "(MIXREG_R_CACHE moves it). Nothing is fetched where your own R will do.",
    ).parse_args(words)
    for packages in dict.fromkeys(twin.packages for twin in registry.r_twins):
        try:
            r = RSession(packages)
        except installs.RError:
            installs.fetch(packages)
            r = RSession(packages)
        with r:
            print(f"Ready: {', '.join(r.versions)}")
    return 0


def _describe(fields: list[Comparison]) -> str:
    worst = max(fields, key=lambda each: (not each.agrees, each.difference))
    verdict = "agrees" if worst.agrees else f"MISMATCH, allowed {worst.tolerance:g} {worst.remark}"
    named = worst.difference > 0 or len(fields) == 1
    return _line(
        worst.twin,
        worst.case,
        sum(each.n_compared for each in fields),
        sum(each.n_exempt for each in fields),
        f"{worst.difference:.1g}" + (f" in {worst.field}" if named else ""),
        verdict,
    )


def _line(*cells: object) -> str:
    return "{:<18} {:<34} {:>7} {:>6}  {:<26} {}".format(*cells).rstrip()

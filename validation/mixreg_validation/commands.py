"""``mixreg validate`` and ``mixreg install-r``."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from textwrap import fill
from typing import TypeAlias

import numpy as np

from mixreg import RTwin, registry
from mixreg.compute.progress import progress_bar
from mixreg.data.inputs import as_frame
from mixreg.settings import whole_number
from mixreg_validation import campaign, installs
from mixreg_validation.findings import Finding, Verdict
from mixreg_validation.fixed_cases import check_twin
from mixreg_validation.installs import NotOnPlatform, RError
from mixreg_validation.session import RSession

Sessions: TypeAlias = Mapping[tuple[str, ...], RSession]


def validate(words: Sequence[str]) -> int:
    if words and not words[0].startswith("-"):
        from mixreg_validation import own_data

        return own_data.run(words)
    parser = argparse.ArgumentParser(
        prog="mixreg validate",
        usage="%(prog)s [options]\n       %(prog)s METHOD DATA [options]",
        description="Run every registered R twin against real R, or certify one fit of your own "
        "data (see %(prog)s METHOD --help). The status is 1 on a mismatch.",
    )
    add = parser.add_argument
    add("--twin", nargs="+", metavar="NAME", help="run only these twins")
    add("--campaign", type=int, metavar="N", help="run at least N random cases in all instead")
    add("--seed", type=int, default=1, help="the campaign's seed (default: 1)")
    add("--verbose", action="store_true", help="show each field, and each random case's reasons")
    options = parser.parse_args(words)
    twins = [registry.r_twins[name] for name in options.twin or ()] or list(registry.r_twins)
    seed, n_each = whole_number("--seed", options.seed, 0), None
    if options.campaign is not None:
        n_each = -(-whole_number("--campaign", options.campaign) // len(twins))
    sessions, missing = {}, []
    with ExitStack() as stack:
        for packages, names in _by_packages(twins).items():
            try:
                limit = campaign.TIME_LIMIT if n_each else None
                sessions[packages] = stack.enter_context(RSession(packages, limit))
            except RError as error:
                missing.append((names, error))
        if not (twins := [twin for twin in twins if twin.packages in sessions]):
            raise missing[0][1]
        if n_each:
            passed = _random_cases(twins, sessions, n_each, seed, options.verbose)
        else:
            passed = _fixed_cases(twins, sessions, options.verbose)
    if passed and missing:
        raise RError("\n".join(f"Not checked: {names}. {error}" for names, error in missing))
    return 0 if passed and not registry.problems() else 1


def install_r(words: Sequence[str]) -> int:
    argparse.ArgumentParser(
        prog="mixreg install-r",
        description="Fetch R, rpy2 and the packages of every R twin from conda-forge into a cache "
        "(MIXREG_R_CACHE moves it). Nothing is fetched where your own R will do.",
    ).parse_args(words)
    needs, lacking = _by_packages(list(registry.r_twins)), []
    for packages, names in needs.items():
        try:
            r = RSession(packages)
        except RError:
            try:
                installs.fetch(packages)
            except NotOnPlatform as error:
                lacking.append(fill(f"Cannot serve {names}: {error}", 100, subsequent_indent="  "))
                continue
            r = RSession(packages)
        with r:
            print(f"Ready: {', '.join(r.versions)}")
    if len(lacking) == len(needs):
        raise RError("\n".join(lacking))
    for line in lacking:
        print(line)
    return 0


def _by_packages(twins: list[RTwin]) -> dict[tuple[str, ...], str]:
    """The names of the twins that need each set of R packages."""
    return {
        packages: ", ".join(twin.name for twin in twins if twin.packages == packages)
        for packages in dict.fromkeys(twin.packages for twin in twins)
    }


def _fixed_cases(twins: list[RTwin], sessions: Sessions, verbose: bool) -> bool:
    """A line for each twin, and under it one for each field that disagrees."""
    line = _layout(twins, "{:>5} {:>9} {:>6}  {:<34} {}")
    print(line.format("twin", "cases", "values", "exempt", "largest difference", "verdict"))
    passed: list[bool] = []
    for twin in twins:
        cases = check_twin(twin, sessions[twin.packages])
        found = [(name, each) for name, findings in cases for each in findings]
        passed += [all(each.verdict != Verdict.MISMATCH for each in case) for _, case in cases]
        _, worst = max(found, key=lambda it: (it[1].verdict is Verdict.MISMATCH, it[1].difference))
        cells = (
            len(cases),
            f"{sum(each.n_compared for _, each in found):,}",
            sum(each.n_exempt for _, each in found),
            f"{worst.difference:.1g} in {worst.field}" if worst.difference else "0",
        )
        shown = {Verdict.MISMATCH: "MISMATCH", Verdict.BETTER: str(Verdict.BETTER)}
        print(line.format(twin.name, *cells, shown.get(worst.verdict, "agrees")), flush=True)
        for name, each in found:
            if verbose or each.verdict in shown:
                _detail(f"{name}: {_described(each)}")
    versions = dict.fromkeys(", ".join(r.versions) for r in sessions.values())
    print("\nDifferences are relative. Exempt values are those that rounding decides in R itself.")
    print(fill(f"Against: {'; '.join(versions)}", 100))
    print(f"{sum(passed)} of {len(passed)} cases agree with R.")
    return all(passed)


def _random_cases(
    twins: list[RTwin], sessions: Sessions, n_each: int, seed: int, verbose: bool
) -> bool:
    """A line of counts for each twin, and under it each mismatch."""
    line = _layout(twins, "{:>6} {:>6} {:>6} {:>6} {:>8} {:>8} {:>8} {:>9}")
    verdicts = "agree", "listed", "better", "rounding", "mismatch"
    print(line.format("twin", "cases", *verdicts, "R stalls", "R refuses"))
    totals: Counter[str | None] = Counter()
    passed = True
    for twin in twins:
        results = []
        with progress_bar(twin.name, n_each) as report:
            for result in campaign.run(twin, n_each, seed, sessions[twin.packages]):
                results.append(result)
                report(len(results))
        counts = Counter({"cases": n_each, **dict.fromkeys([*Verdict, None], 0)})
        counts.update(result.verdict for result in results)
        counts["refused"] = sum(result.refused for result in results)
        totals.update(counts)
        print(line.format(twin.name, *counts.values()), flush=True)
        if all(result.refused or result.verdict is None for result in results):
            passed = False
            _detail("R fitted none of the cases, so nothing was compared.")
        for result in results:
            if result.verdict in (Verdict.MISMATCH, None) or (verbose and result.reasons):
                case = result.case
                shape = "" if case.data is None else as_frame(case.data).shape
                given = {k: v for k, v in case.options.items() if not isinstance(v, np.ndarray)}
                _detail(f"{case.name} {shape} {given}", *result.reasons)
    print(line.format("all", *totals.values()))
    return passed and not totals[Verdict.MISMATCH]


def _layout(twins: list[RTwin], columns: str) -> str:
    return f"{{:<{max(4, *(len(twin.name) for twin in twins))}}} {columns}"


def _described(each: Finding) -> str:
    if each.field == "outcome":
        return each.reason
    measured = f"{each.field} differs by {each.difference:.2g}, allowed {each.tolerance:g}"
    return f"{measured} ({each.reason})" if each.reason else measured


def _detail(first: str, *more: str) -> None:
    for depth, text in [(2, first), *((4, each) for each in more)]:
        print(fill(text, 100, initial_indent=" " * depth, subsequent_indent=" " * 6))

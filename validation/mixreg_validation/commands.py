"""``mixreg validate`` and ``mixreg install-r``."""

import argparse
from collections import Counter
from collections.abc import Sequence
from textwrap import fill

from mixreg import RTwin, registry
from mixreg.inputs import as_frame
from mixreg.progress import progress_bar
from mixreg.settings import whole_number
from mixreg_validation import campaign, comparison, installs
from mixreg_validation.comparison import Comparison
from mixreg_validation.session import RSession
from mixreg_validation.verdicts import Verdict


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
    if options.campaign is None:
        passed = _fixed_cases(twins, options.verbose)
    else:
        each = -(-whole_number("--campaign", options.campaign) // len(twins))
        passed = _random_cases(
            twins, each, whole_number("--seed", options.seed, 0), options.verbose
        )
    return 0 if passed and not registry.problems() else 1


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


def _fixed_cases(twins: list[RTwin], verbose: bool) -> bool:
    """A line for each twin, and under it one for each field that disagrees."""
    line = _layout(twins, "{:>5} {:>9} {:>6}  {:<34} {}")
    versions: dict[str, None] = {}
    cases: dict[tuple[str, str], bool] = {}
    for r, comparisons in comparison.validate(twins):
        if not cases:
            print(line.format("twin", "cases", "values", "exempt", "largest difference", "verdict"))
        versions[", ".join(r.versions)] = None
        for each in comparisons:
            cases[each.twin, each.case] = cases.get((each.twin, each.case), True) and each.agrees
        worst = max(comparisons, key=lambda each: (not each.agrees, each.difference))
        cells = (
            len({each.case for each in comparisons}),
            f"{sum(each.n_compared for each in comparisons):,}",
            sum(each.n_exempt for each in comparisons),
            f"{worst.difference:.1g} in {worst.field}" if worst.difference else "0",
        )
        print(line.format(worst.twin, *cells, "agrees" if worst.agrees else "MISMATCH"), flush=True)
        for each in comparisons:
            if verbose or not each.agrees:
                _detail(_described(each))
    print("\nDifferences are relative. Exempt values are those that rounding decides in R itself.")
    print(fill(f"Against: {'; '.join(versions)}", 100))
    print(f"{sum(cases.values())} of {len(cases)} cases agree with R.")
    return all(cases.values())


def _random_cases(twins: list[RTwin], n_each: int, seed: int, verbose: bool) -> bool:
    """A line of counts for each twin, and under it each mismatch."""
    line = _layout(twins, "{:>6} {:>6} {:>6} {:>8} {:>8} {:>8} {:>9}")
    totals: Counter[str | None] = Counter()
    passed = True
    with comparison.sessions_for(twins, campaign.TIME_LIMIT) as sessions:
        headings = "cases", "agree", "listed", "rounding", "mismatch", "R stalls", "R refuses"
        print(line.format("twin", *headings))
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
                    given = {
                        k: v
                        for k, v in case.options.items()
                        if not hasattr(v, "size") or v.size == 1
                    }
                    _detail(f"{case.name} {shape} {given}", *result.reasons)
    print(line.format("all", *totals.values()))
    return passed and not totals[Verdict.MISMATCH]


def _layout(twins: list[RTwin], columns: str) -> str:
    return f"{{:<{max(4, *(len(twin.name) for twin in twins))}}} {columns}"


def _described(each: Comparison) -> str:
    if each.field == "error":
        return f"{each.case}: {each.remark}"
    measured = f"{each.case}: {each.field} differs by {each.difference:.2g}"
    return f"{measured}, allowed {each.tolerance:g}" + f" ({each.remark})" * (not each.agrees)


def _detail(first: str, *more: str) -> None:
    for depth, text in [(2, first), *((4, each) for each in more)]:
        print(fill(text, 100, initial_indent=" " * depth, subsequent_indent=" " * 6))

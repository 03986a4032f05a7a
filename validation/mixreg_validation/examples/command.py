"""``mixreg reproduce``. Listing the examples imports no numerical library."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from mixreg import Example, registry
from mixreg.notices import notice


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mixreg reproduce",
        description="Rerun textbook examples, without R or a network, and compare the results "
        "with those published. With no NAME, list them. The status is 1 on a mismatch.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the examples to show in full")
    parser.add_argument("--all", action="store_true", help="rerun every example, one line each")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        help="a .ipynb file, to write the example as a notebook; or a folder, "
        "to draw the figures as NAME-FIGURE.png",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the notebook if it exists"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="show the expression behind each obtained value"
    )
    options = parser.parse_intermixed_args(words)
    if options.all and options.names:
        parser.error("give either NAME or --all")
    if not options.all and not options.names:
        if options.out:
            parser.error("--out needs NAME or --all")
        _list_examples()
        return 0

    examples = [registry.examples[name] for name in options.names] or list(registry.examples)
    if options.out and options.out.suffix.lower() == ".ipynb":
        if len(options.names) != 1:
            parser.error("a notebook holds one example: give one NAME")
        if options.out.exists() and not options.overwrite:
            parser.error(f"{options.out} exists, and may hold your work. --overwrite replaces it")
        from mixreg.examples.notebook import write_notebook

        write_notebook(examples[0], options.out)
        notice(f"wrote {options.out}")
        return 0
    from mixreg_validation.examples.terminal import reproduce

    brief = options.all and not options.verbose
    agree = reproduce(examples, options.out, brief=brief, expressions=options.verbose)
    # A plugin that failed to load may hold examples, so "all" would be untrue.
    return 0 if agree and not (options.all and registry.problems()) else 1


def by_topic(examples: Iterable[Example]) -> dict[str, list[Example]]:
    """The examples under their headings, in order of first appearance."""
    topics: dict[str, list[Example]] = {}
    for example in examples:
        topics.setdefault(example.topic, []).append(example)
    return topics


def _list_examples() -> None:
    width = max(len(example.name) for example in registry.examples)
    for topic, examples in by_topic(registry.examples).items():
        print(topic)
        for example in examples:
            print(f"  {example.name:<{width}}  {example.description}")
        print()
    print("Rerun one with: mixreg reproduce NAME")

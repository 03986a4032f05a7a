"""Finds the subcommand and turns errors into messages. It imports no numerical library."""

import argparse
import atexit
import errno
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

import mixreg
from mixreg import registry
from mixreg.errors import MixregError
from mixreg.notices import notice
from mixreg.references import resolve

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line. The status is 0 when done, 1 if a check failed, 2 for bad input."""
    words = _with_lists_attached(sys.argv[1:] if arguments is None else arguments)
    command = _parser().parse_args(words[:1] or ["--help"]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may be in any script.
    # Importing and plotting make many lasting objects, which the collector would scan in vain.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notice(f"warning: {message}")
            status = int(resolve(registry.commands[command].run)(words[1:]))
        sys.stdout.flush()
    except MixregError as error:
        notice(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        notice("interrupted")
        return 130
    except MemoryError as error:
        notice(f"error: There is not enough memory. {error}")
        return 2
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try once more on exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno in _CLOSED_PIPE and error.filename is None:
            return 141  # The reader, such as `head`, has had enough.
        place = "" if error.filename is None else f"{error.filename}: "
        notice(f"error: {place}{error.strerror or error}.")
        return 2
    return status


def _with_lists_attached(given: Sequence[str]) -> list[str]:
    """argparse takes -9,-99 for an option, unless = joins it to its own."""
    words: list[str] = []
    for word in given:
        if words and words[-1].startswith("--") and re.match(r"-[\d.]+,", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {each.name:<14}{each.description}" for each in registry.commands)
    parser = argparse.ArgumentParser(
        prog="mixreg",
        usage="mixreg COMMAND [options]",
        description="Cluster analysis and model-based classification with R's numbers.",
        epilog=f"commands:\n{listing}\n\nTry: mixreg fit mclust faithful",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", metavar="COMMAND", help="see below; each has its own --help")
    parser.add_argument("--version", action="version", version=f"mixreg {mixreg.__version__}")
    return parser

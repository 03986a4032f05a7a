"""Messages for the person who is waiting. They go to standard error, never among results."""

import sys

from mixreg.words import printable


def notice(message: str) -> None:
    """Say one line."""
    print(f"mixreg: {printable(message)}", file=sys.stderr, flush=True)

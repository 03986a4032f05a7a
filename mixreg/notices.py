"""Messages for the person who is waiting. They go to standard error, never among results."""

import sys


def notice(message: str) -> None:
    """Say one line."""
    print(f"mixreg: {message}", file=sys.stderr, flush=True)

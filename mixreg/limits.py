"""Refuses work that cannot fit, before the memory is taken."""

import psutil

from mixreg.errors import InputError


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Raise `InputError` unless ``n_bytes`` more are available to this process."""
    if n_bytes < 2**26:
        return
    available = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    if n_bytes > available:
        raise InputError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )

"""Refuses work that cannot fit, before the memory is taken."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mixreg.errors import InputError

_ROOT = Path("/")
# For control groups of version 2 and 1: the folder, the limit, the use, and the cache in that use.
_GROUP_FILES = {
    "": ("", "memory.max", "memory.current", "inactive_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Raise `InputError` unless ``n_bytes`` more are available to this process."""
    if n_bytes < 2**26:
        return
    available = min([psutil.virtual_memory().available, *_under_caps()])
    if n_bytes > available:
        raise InputError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )


def _under_caps() -> Iterator[int]:
    """The bytes left under ``ulimit -v``, and under the limits that Docker or Slurm set."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            yield cap - process.memory_info().vms
    memberships = _ROOT / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller in _GROUP_FILES:
            mount, limit, use, cache = _GROUP_FILES[controller]
            for each in (Path(group), *Path(group).parents):
                folder = _ROOT / f"sys/fs/cgroup/{mount}/{each}"
                with suppress(OSError, ValueError):  # A group may be hidden, or have no limit.
                    left = int((folder / limit).read_text()) - int((folder / use).read_text())
                    counts = (folder / "memory.stat").read_text().split()
                    yield left + int(counts[counts.index(cache) + 1])

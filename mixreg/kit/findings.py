"""The results of checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias


class Breach(Exception):
    """A check found that the contract is broken."""


class NotChecked(Exception):
    """A check cannot be made here."""


Check: TypeAlias = tuple[str, Callable[[], object]]
"""What must hold, and a function that raises if it does not."""


@dataclass(frozen=True)
class Finding:
    """How one part of a plugin did in one check."""

    subject: str
    check: str
    status: Literal["ok", "FAILED", "skipped"]
    detail: str = ""

    def __str__(self) -> str:
        detail = "".join(f"\n         {line}" for line in self.detail.splitlines())
        return f"{self.status:<8} {self.subject}: {self.check}{detail}"


def require(holds: object, otherwise: str) -> None:
    """Fail the check that is being made, unless ``holds``."""
    if not holds:
        raise Breach(otherwise)


def findings_of(subject: str, checks: Iterable[Check]) -> Iterable[Finding]:
    """Make the checks. An error in one costs the others nothing."""
    for name, check in checks:
        try:
            check()
        except NotChecked as reason:
            yield Finding(subject, name, "skipped", str(reason))
        except Breach as breach:
            yield Finding(subject, name, "FAILED", str(breach))
        except Exception as error:
            yield Finding(subject, name, "FAILED", f"{type(error).__name__}: {error}")
        else:
            yield Finding(subject, name, "ok")

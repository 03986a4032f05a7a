"""The description of a subcommand."""

from dataclasses import dataclass

from mixreg.references import Reference


@dataclass(frozen=True)
class Command:
    """A subcommand of ``mixreg``.

    ``run`` takes the words after the command's name and returns the exit status:
    0 done, 1 a check failed. For bad input it raises `mixreg.InputError`.
    """

    name: str
    run: Reference
    description: str = ""

"""Registers ``mixreg reproduce`` and the textbook examples."""

from mixreg import Command, hookimpl


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("reproduce", "mixreg_validation.examples.command:run", "rerun a textbook example")
    ]

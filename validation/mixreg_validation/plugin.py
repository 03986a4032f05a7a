"""The validation commands."""

from mixreg import Command, hookimpl


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("validate", "mixreg_validation.commands:validate", "compare with real R"),
        Command("install-r", "mixreg_validation.commands:install_r", "fetch an R for validation"),
    ]

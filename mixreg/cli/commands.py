"""The core's own subcommands, registered as a plugin's are."""

from mixreg import Command, hookimpl


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("fit", "mixreg.cli.fit:run", "fit a method to a table"),
        Command("compare", "mixreg.cli.compare:run", "try several methods, and recommend one"),
        Command("plugins", "mixreg.cli.plugins:run", "list what is installed, and any faults"),
    ]

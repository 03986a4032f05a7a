"""The core's own subcommands and metrics, registered as a plugin's are."""

from mixreg import Command, Metric, hookimpl
from mixreg.descriptions.metrics import METRICS


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("fit", "mixreg.cli.fit:run", "fit a method to a table"),
        Command("compare", "mixreg.cli.compare:run", "try several methods, and recommend one"),
        Command("predict", "mixreg.cli.predict:run", "apply a saved model to a table"),
        Command("replay", "mixreg.cli.replay:run", "repeat a run, and check its result"),
        Command("plugins", "mixreg.cli.plugins:run", "list what is installed, and any faults"),
        Command("new-plugin", "mixreg.cli.new_plugin:run", "start a plugin's package"),
        Command("check-plugin", "mixreg.cli.check_plugin:run", "check a plugin's contract"),
    ]


@hookimpl
def mixreg_metrics() -> list[Metric]:
    return list(METRICS)

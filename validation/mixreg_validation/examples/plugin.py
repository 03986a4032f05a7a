"""Registers ``mixreg reproduce`` and the textbook examples."""

from mixreg import Command, Example, hookimpl
from mixreg_validation.examples import (
    chemometrics,
    discriminants,
    growth,
    kmeans,
    latent_classes,
    mixtures,
    regressions,
    trees,
)


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("reproduce", "mixreg_validation.examples.command:run", "rerun a textbook example")
    ]


@hookimpl
def mixreg_examples() -> list[Example]:
    topics = (
        trees,
        kmeans,
        mixtures,
        latent_classes,
        regressions,
        growth,
        discriminants,
        chemometrics,
    )
    return [example for topic in topics for example in topic.EXAMPLES]

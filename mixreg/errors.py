"""The errors that mixreg raises on purpose. The command line shows them without a traceback."""

from mixreg.words import printable


class MixregError(Exception):
    """Base of every error whose message is written for the user."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(MixregError, ValueError):
    """Data or settings that cannot be used. The message gives the place, cause and remedy."""


class PluginError(MixregError):
    """A plugin is broken or breaks its contract."""

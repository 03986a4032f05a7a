"""The ``mixreg`` command."""

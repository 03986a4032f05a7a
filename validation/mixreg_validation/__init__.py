"""Checks mixreg against real R. Everything that touches rpy2 is here."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mixreg_validation.certifying import certify as certify
else:
    # On first use, because the registry imports this package at every start.
    def __getattr__(name):
        if name != "certify":
            raise AttributeError(f"module 'mixreg_validation' has no attribute {name!r}")
        from mixreg_validation.certifying import certify

        return certify

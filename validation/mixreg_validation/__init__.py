"""Checks mixreg against real R. Everything that touches rpy2 is here."""

"""Flexible-beta linkage for mixreg."""

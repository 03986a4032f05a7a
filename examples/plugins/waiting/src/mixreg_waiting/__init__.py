"""The waiting family plugin for mixreg."""

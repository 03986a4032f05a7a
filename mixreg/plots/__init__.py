"""Shared parts of plots. Importing this package imports no plotting library."""

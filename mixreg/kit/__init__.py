"""Tools for the authors of plugins: a new package, and the checks of its contract."""

"""`Mixture`, and the built-in families of its columns."""

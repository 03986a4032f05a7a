"""Standard errors: the information matrix, and all that is derived from it."""

"""The default algorithm, and the passes over rows that it is made of."""

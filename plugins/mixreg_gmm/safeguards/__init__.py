"""The default's corrections for units, rounding and repeated values."""

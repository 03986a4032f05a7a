"""What every classifier shares, a plugin's included: the base class, and validation."""

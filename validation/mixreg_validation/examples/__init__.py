"""The textbook examples, and ``mixreg reproduce``. They need neither R nor a network."""

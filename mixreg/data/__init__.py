"""Tables in memory or in chunks: their checks, categories and codes for gaps."""

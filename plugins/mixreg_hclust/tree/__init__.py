"""A finished tree: its coding, its cuts, and what it tells."""

"""R's three algorithms."""

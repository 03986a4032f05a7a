"""Pictures of a mixture, and of its search."""

"""The analyses that refit a mixture, or relate its classes to other variables."""

"""Dissimilarities between objects, from a table and a metric or from the user."""

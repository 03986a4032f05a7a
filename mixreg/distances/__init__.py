"""Dissimilarities between rows."""

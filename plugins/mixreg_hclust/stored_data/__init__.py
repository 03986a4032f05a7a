"""Algorithms that hold only the rows, and so need no matrix of distances."""

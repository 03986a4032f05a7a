"""Algorithms that hold distances in memory."""

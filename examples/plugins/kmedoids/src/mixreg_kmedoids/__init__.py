"""Partitioning around medoids for mixreg."""

"""The plots of a tree."""

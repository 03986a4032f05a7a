"""Nearest neighbours and minimum spanning trees, on a k-d tree where that helps."""

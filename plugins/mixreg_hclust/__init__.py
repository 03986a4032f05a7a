"""Distances, linkages, and agglomerative and divisive trees."""

"""k-means clustering and colour quantisation."""

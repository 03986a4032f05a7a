"""What ties k-means to R: the twins, their cases, and R's objects."""

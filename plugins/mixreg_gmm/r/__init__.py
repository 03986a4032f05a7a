"""The twins of R's mclust, and the conversion of its objects."""

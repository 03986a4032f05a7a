"""The twins of R's classifiers, and the conversion of their objects."""

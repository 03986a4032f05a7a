"""Tables that stay in Dask: only sums, samples and labels come back from their chunks."""

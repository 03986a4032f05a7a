"""Kernels, vector lanes, threads, and arithmetic that rounds as R's does."""

"""Timings beside the fastest peer. ``python -m benchmarks`` runs them all."""

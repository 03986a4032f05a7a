"""Latent classes and latent transitions."""

"""Growth mixtures and latent class growth analysis."""

"""mclust's covariance models: their descriptions, M-steps and prior."""

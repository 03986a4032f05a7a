"""Classifiers: discriminant analysis, class distances, neighbours, SIMCA and mixtures."""

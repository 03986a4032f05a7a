"""Pictures of the classifiers."""

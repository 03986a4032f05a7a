"""The parts of `classes.ClassMixture`, and of any other estimator of a mixture."""

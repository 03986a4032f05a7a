"""The partitions from which EM starts."""

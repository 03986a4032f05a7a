"""What can be learned from a fitted mixture."""

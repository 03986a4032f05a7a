"""What ties trees to R: the twins, their cases, and R's objects."""

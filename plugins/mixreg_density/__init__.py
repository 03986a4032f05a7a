"""Other views of a cluster: densities, their modes, and methods that need no count."""

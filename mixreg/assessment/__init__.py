"""How good a clustering is, and what its clusters are like."""

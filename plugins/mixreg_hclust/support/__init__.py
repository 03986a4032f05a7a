"""How well the data support each branch of a tree."""

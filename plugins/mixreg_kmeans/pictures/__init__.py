"""The command that reduces a picture's colours, and its files."""

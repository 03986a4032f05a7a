"""What hooks return: plain records that import nothing heavy."""

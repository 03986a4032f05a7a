"""The compiled E-step and EM loop, and the rows that they pass over."""

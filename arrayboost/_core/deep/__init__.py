"""Trees of any depth, which keep their rows in order of node."""

"""What makes a split good: the criteria, and the rules for ties, NaN and constraints."""

"""The weak learners. Oblique stumps and trees are trees whose candidates are projections."""

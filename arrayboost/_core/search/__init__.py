"""Finding the best cut: sorted columns, the layouts that sum them, and one chooser."""

"""Model selection, run as batches."""

"""The host's side of training: slicing the work, running the core, and collecting what it fits."""

"""Fitted models: flat NumPy arrays on the host, and prediction from them on any back end."""

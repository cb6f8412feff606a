"""The scikit-learn estimators: they check input, encode labels, and call on training."""

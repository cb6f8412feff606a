"""What `python -m arrayboost` shows."""

"""Which models train together, and their encoded tables. Start at `parting.py`."""

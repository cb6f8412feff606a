"""Deciding how a job is trained, from its sizes alone. Start at `plan.py`."""

"""The host's side of boosting: the loop over rounds, and when it stops. Start at `loop.py`."""

"""The shallow search: it grows stumps and shallow trees without ever moving a row.

Each feature is sorted once. To search a node, its rows' weights are gathered in that order and
summed, with 0 for the rows of other nodes. Start at `grower.py` for a round, and at `search.py` for
one level.
"""

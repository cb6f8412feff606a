"""The deep search: it grows trees of any depth, at the same cost for each level.

It keeps the rows of each node together, so one running sum serves all of a level's nodes. It looks
only at entries, which are the cells that differ from their column's commonest value. Start at
`entries.py` for what those are, and at `grower.py` for a round.
"""

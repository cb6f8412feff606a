"""Stumps and shallow trees. Rows never move, and a level's nodes are searched side by side."""

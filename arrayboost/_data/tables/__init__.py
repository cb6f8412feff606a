"""The kinds of table, behind one interface: `table.py`."""

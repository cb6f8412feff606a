"""Data frames of any library, and arrays that hold text."""

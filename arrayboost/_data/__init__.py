"""Checking what the user passes, and turning it into arrays."""

"""Explaining predictions."""

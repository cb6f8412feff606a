"""The ways in which the shallow search arranges its columns for summing."""

"""What fitted models say of new rows."""

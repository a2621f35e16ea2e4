"""The report of `usage`."""

"""Statistics and measures on arrays and tables."""

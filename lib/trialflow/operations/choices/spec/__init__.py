"""The keys of `choices`, and their checks."""

"""The figures of a `choices` record."""

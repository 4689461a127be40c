"""The report of a `choices` record."""

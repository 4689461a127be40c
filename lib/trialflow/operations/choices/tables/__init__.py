"""The tables of a `choices` record."""

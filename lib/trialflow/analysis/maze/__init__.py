"""Analyses of maze visits. Loops over visits are compiled by Numba, for any length at once."""

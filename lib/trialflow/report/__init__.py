"""Figures and reports, made from a record alone."""

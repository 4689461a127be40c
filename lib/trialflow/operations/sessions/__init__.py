"""Maze sessions as records: finding their journals, and making tables of them."""

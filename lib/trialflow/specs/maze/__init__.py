"""Maze protocols, rigs, subjects and their schedule."""

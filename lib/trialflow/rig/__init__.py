"""Maze sessions: the link to a rig, the session loop and its journal.

Nothing here needs JAX, or anything that only Linux has.
"""

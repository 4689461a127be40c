"""A rig without hardware: a board, an animal, and the virtual time in which they run."""

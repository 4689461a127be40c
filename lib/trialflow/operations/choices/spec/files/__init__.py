"""Read the files of `trials` into subjects."""

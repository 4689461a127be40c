"""Build a `cogtask` task from the library, from a plugin, or from an experiment file's own keys."""

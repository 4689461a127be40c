"""The `evolve` operation: generations, the models that they leave, and their tables."""

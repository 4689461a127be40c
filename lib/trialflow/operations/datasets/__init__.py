"""The `trials` operation: check a cognitive task, generate its chunks, and gather its record."""

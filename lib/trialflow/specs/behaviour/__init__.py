"""The `behaviour` operation as it is written, and the visit files that it names."""

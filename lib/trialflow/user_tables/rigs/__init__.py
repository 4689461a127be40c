"""Rigs' own files, each read as a plain table. NumPy, SciPy and h5py are imported on demand."""

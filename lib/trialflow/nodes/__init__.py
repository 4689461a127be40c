"""Node models in pure JAX. The registry names each by its import path."""

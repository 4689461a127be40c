"""Typed configs and plans, the registry and seeds. Nothing here imports JAX."""

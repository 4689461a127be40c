"""Recurrent networks, and the compiled loop that fits them to cognitive tasks. Pure JAX."""

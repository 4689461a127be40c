"""The tasks that have agents, each with a body and a network of its own."""

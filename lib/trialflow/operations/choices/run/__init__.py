"""The work of one job: describing subjects, and fitting their models."""

"""The keys `conditions` and `task`, by which models do a cognitive task."""

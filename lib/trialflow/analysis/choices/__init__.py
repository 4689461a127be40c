"""Models of a subject's choices in trials, and their comparison."""

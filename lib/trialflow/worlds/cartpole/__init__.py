"""A pole on a cart: with graded input, and at the four pulse-coded levels of Plank et al."""

"""Simulated subjects of `choices`. They share no code with the models that are fitted to them."""

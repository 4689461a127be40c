"""The one closed loop of a node and a world. It knows neither by name."""

"""Bodies as data: their components, ports and checks. `trialflow.bodies` runs them."""

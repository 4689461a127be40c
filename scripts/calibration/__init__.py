"""What `scripts/calibrate` runs: the product's claims, on simulated data whose truth is known."""

"""One module for each area of the product that makes claims."""

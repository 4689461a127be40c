"""The `train` operation: train each seed's network from checkpoints, and gather its record."""

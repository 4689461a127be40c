"""The measurements that scripts/benchmark makes."""

"""The standard benchmarks, run through the same `Collection` that users have."""

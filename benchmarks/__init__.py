"""Measures the product against its targets. docs/benchmarks.md has the figures."""

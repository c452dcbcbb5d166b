"""Readers for the benchmarks in their published layouts."""

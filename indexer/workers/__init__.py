"""Runs extraction in other processes, so that a crashing decoder costs one file."""

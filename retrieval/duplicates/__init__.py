"""Finds the files that hold one picture."""

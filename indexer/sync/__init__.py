"""Brings a collection in line with the files on disk."""

"""Reads the words that are written in a picture, and spells them as the full-text index needs them."""

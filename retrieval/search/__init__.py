"""Ranks a collection by images, parts of images, concepts and words."""

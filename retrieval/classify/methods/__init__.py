"""The ways to train a classifier, one a module."""

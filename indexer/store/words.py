"""The words that are written in pictures."""

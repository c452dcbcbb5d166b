"""Tells whether two pictures are copies, show the same thing, or only look alike."""

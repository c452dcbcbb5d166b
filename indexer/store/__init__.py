"""SQLite as the truth, and the vector indexes derived from it."""

"""What can be searched for in words: one criterion a file."""

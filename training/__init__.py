"""Scripts that make the files in indexer/learned."""

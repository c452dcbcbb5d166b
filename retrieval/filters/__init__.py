"""Which photos a search or a list may return: one filter a file."""

"""From files to stored features: crawl, decode, extract, store."""

"""The gallery: a JSON API over `Collection`, and the page that uses it."""

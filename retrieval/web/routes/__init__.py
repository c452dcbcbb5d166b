"""The JSON API, a file for each area. docs/gallery.md lists the routes."""

"""The click commands. They call `Collection` and print; heavy imports wait until one runs."""

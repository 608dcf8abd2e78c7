"""Showing a diagnosis, as an HTML page and in the terminal."""

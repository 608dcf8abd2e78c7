"""A diagnosis as people read it: a few lines in a terminal, or one HTML file."""

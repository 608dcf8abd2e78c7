"""The strategy archive: the best episode of each cell, kept outside any training window."""

"""The default sandbox, on bubblewrap."""

"""Text and JSON files as people save them, within stated limits."""

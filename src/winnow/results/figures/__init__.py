"""From tables to figures. Nothing here loads a model."""

"""Draw a study's figures from its tables. Nothing here loads a model."""

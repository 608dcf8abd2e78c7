"""Strategies as points: their embeddings, the paper's projection, and basins."""

"""What episodes did, as strategies: summaries, embeddings, spread and basins."""

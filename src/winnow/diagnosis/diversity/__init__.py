"""From summaries to vectors, clusters and a map."""

"""Score a model without changing any world."""

"""Pruning or collapse: five signals for each generation, and what they add up to."""

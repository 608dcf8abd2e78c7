"""Scoring a model without changing any world."""

"""Sampling in winnow's own process, with each prompt encoded once for all its attempts."""

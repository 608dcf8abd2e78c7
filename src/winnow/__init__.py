"""Train a model on its own verified successes, and measure how it narrows."""

__version__ = "0.1.0.dev0"

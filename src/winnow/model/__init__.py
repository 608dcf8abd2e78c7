"""The language model: loading it, sampling from it, serving it and training it."""

"""Sampling through an OpenAI-compatible server, such as vLLM."""

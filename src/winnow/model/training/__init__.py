"""Supervised training of a LoRA adapter."""

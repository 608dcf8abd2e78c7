"""Train a fresh LoRA adapter on packed rows. Importing this package does not import torch."""

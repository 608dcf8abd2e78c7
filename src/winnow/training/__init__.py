"""Train a fresh LoRA adapter on packed rows."""

"""On-policy training: GRPO, EliteReplay with its archive search, and three baselines."""

"""The agent's attempts, and their verification by running them again."""

"""The agent's attempts, and their verification by replay."""

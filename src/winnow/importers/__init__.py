"""From other tools' logs to episodes."""

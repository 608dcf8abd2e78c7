"""Other people's training logs: `winnow.diagnose` and `winnow.retain`."""

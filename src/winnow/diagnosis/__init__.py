"""From episodes to a verdict, in four steps: summaries, diversity, verdict and report."""

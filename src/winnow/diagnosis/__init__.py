"""From a training run's logs to its diagnosis: read, sample, pool, embed, judge."""

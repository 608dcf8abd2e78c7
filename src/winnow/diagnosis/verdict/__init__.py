"""From the measures of each generation to the five signals and the verdict."""

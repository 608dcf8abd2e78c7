"""What an episode did, as a short list of steps with the names and values taken out."""

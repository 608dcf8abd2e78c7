"""From anyone's logs to a training set, by a retention rule."""

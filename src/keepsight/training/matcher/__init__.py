"""Training the matcher, which is the long memory of `default` and `fast`."""

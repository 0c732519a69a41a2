"""Training of the default tracker: its matcher, its confidence and its policy."""

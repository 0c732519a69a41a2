"""Fitting features, matchers and policies. Needs the `train` extra."""

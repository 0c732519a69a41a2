"""Trains the correlation filters' features, through the filter."""

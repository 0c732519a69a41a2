"""Correlation filters: features, Fourier maths, a bank of filters, and the `dcfnet` engine."""

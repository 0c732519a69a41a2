"""Trained networks: their sessions, manifests and shipped weights."""

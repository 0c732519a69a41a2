"""Trains the policy that picks among correlation filters (Xie et al., §3.3 and §3.4)."""

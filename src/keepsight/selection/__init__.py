"""Xie et al.'s tracker: a policy picks, on each frame, one of a pool of correlation filters."""

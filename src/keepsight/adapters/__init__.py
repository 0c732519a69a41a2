"""Keepsight's trackers behind other tools' interfaces: `opencv`, `got10k` and `vot`."""

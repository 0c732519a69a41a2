"""The default tracker: a quick filter on every frame, and a long-memory matcher when it is worth it."""

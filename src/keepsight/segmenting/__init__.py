"""The segmenter, SAM 2.1 (Ravi et al.), and the `accurate` tracker that consults it."""

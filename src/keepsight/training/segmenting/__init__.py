"""The segmenter's graphs, and the small networks of the `accurate` tracker."""

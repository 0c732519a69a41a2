"""The local page on which users draw boxes, watch tracks, correct them and export."""

"""Files of boxes: reading users' tables, and writing tracks for other tools."""

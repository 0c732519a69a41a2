"""Hide objects so that a tracking error costs picture, and not privacy."""

from keepsight.hiding.cover import Cover, Stretch, find_cover
from keepsight.hiding.regions import Kind
from keepsight.hiding.writing import hide

__all__ = ["Cover", "Kind", "Stretch", "find_cover", "hide"]

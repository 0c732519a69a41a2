"""Annotated sequences, read from the layouts that the field's data sets come in."""

from keepsight.datasets.loading import load, select
from keepsight.datasets.sequence import Sequence, name_key

__all__ = ["Sequence", "load", "name_key", "select"]

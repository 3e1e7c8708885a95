"""Files in and out: tables, predictions and models."""

from robustda.io.encoding import Column, Encoding
from robustda.io.reading import TrainingSet, read_table, read_training

__all__ = ["Column", "Encoding", "TrainingSet", "read_table", "read_training"]

"""Projection pursuit: the direction that is best by some index, and a cutoff along it."""

from robustda.discriminant.pursuit.classifier import ProjectionPursuitLDA
from robustda.discriminant.pursuit.indices import INDICES

__all__ = ["INDICES", "ProjectionPursuitLDA"]

"""Fit to more rows than memory holds, on one machine or a Dask cluster."""

from robustda.distributed.fitting import fit

__all__ = ["fit"]

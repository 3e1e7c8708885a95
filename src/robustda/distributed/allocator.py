"""Let a Dask worker reuse the memory of one chunk for the next.

Dask starts its workers with glibc set to hand every freed array back to the system. Each chunk's
temporary arrays are then mapped and zeroed anew, which takes longer than the arithmetic on them.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC_MMAP_THRESHOLD = 2**17


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep up to 64 MiB of freed memory meanwhile. Only speed depends on it."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    _set_thresholds(2**26, 2**23)
    try:
        yield
    finally:
        _set_thresholds(int(trim), _GLIBC_MMAP_THRESHOLD)


def _set_thresholds(trim: int, mmap: int) -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_TRIM_THRESHOLD, trim)
    mallopt(_M_MMAP_THRESHOLD, mmap)

"""Let a Dask worker reuse the memory of one chunk for the next.

Dask starts its workers with glibc set to hand every freed array back to the system. Each chunk's
temporary arrays are then mapped and zeroed anew, which takes longer than the arithmetic on them.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC_MMAP_THRESHOLD = 2**17


@contextmanager
def reusing_memory(client: Any) -> Iterator[None]:
    """Have a client's workers keep up to 32 MiB of freed memory meanwhile. It is only for speed."""
    _tell(client, True)
    try:
        yield
    finally:
        _tell(client, False)


def _tell(client: Any, reuse: bool) -> None:
    if client is not None:
        with suppress(OSError):
            client.run(_set_thresholds, reuse, on_error="ignore")


def _set_thresholds(reuse: bool) -> None:
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if trim.isdigit() and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**25 if reuse else int(trim))
        mallopt(_M_MMAP_THRESHOLD, 2**23 if reuse else _GLIBC_MMAP_THRESHOLD)

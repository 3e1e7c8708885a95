"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from robustda.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that is an input or can't be written. Call it before slow work.

    An input is recognised through symbolic and hard links; `-` is standard input.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.is_file():
        for source in inputs:
            with suppress(OSError):  # an input that isn't a file can't be overwritten
                given = os.fstat(0) if source == "-" else Path(source).expanduser().stat()
                if os.path.samestat(given, path.stat()):
                    raise InputError(f"Cannot write {path}: it is an input. Choose another name.")
        if not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: the file is read-only.")
    elif path.exists():
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {folder} is read-only.")


@contextmanager
def atomic_write(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without error.

    Parameters
    ----------
    path : path
        Where the file goes. A link is followed, and a file that is replaced keeps its permissions.
    inputs : iterable of paths
        Files that the job reads, and that `path` therefore must not be.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "note.txt"
    >>> with atomic_write(path) as file:
    ...     _ = file.write(b"whole")
    >>> path.read_text()
    'whole'
    """
    path = Path(path).expanduser()
    check_output(path, inputs)
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".robustda-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)

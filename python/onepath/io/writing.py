"""Writing a file wholly or not at all."""

import os
import pathlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from onepath._arguments import Path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A temporary file beside `path`, which takes its place if the block ends without error."""
    with replacing_path(path) as temporary, temporary.open("xb") as file:
        yield file


@contextmanager
def replacing_path(path: Path) -> Iterator[pathlib.Path]:
    """The same, for a library that opens the file itself."""
    target = pathlib.Path(os.path.realpath(path))
    temporary = target.with_name(f".onepath-{secrets.token_hex(8)}")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)

"""NumPy's own files, opened without pickle."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onepath._arguments import Path

_DAMAGE = (ValueError, EOFError, NotImplementedError, SyntaxError, tokenize.TokenError)


def read_npy(path: Path) -> NDArray[Any]:
    """Maps the file, so that it may be larger than memory."""
    with _explained(path, ".npy"):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    with _explained(path, ".npz"), zipfile.ZipFile(path) as archive:
        arrays = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
        return arrays


@contextmanager
def _explained(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} cannot be read as {kind}: {error}") from None

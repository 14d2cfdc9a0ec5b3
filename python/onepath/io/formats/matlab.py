"""MATLAB files: up to version 7 by SciPy, and version 7.3 by pymatreader."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from onepath.io.faults import decoding, optional_module
from onepath.io.formats.containers import Container
from onepath.io.signals import Signals

_HDF5_VERSION = 2


def read_matlab(path: Path, columns: Sequence[str], key: str | None, rate: float | None) -> Signals:
    with decoding(path, "MATLAB"), path.open("rb") as file:
        newest = matlab.matfile_version(file)[0] == _HDF5_VERSION
    reader = optional_module("pymatreader", "matlab", path) if newest else None
    container = Container()
    # Both warn of objects that they cannot decode, which are no traces.
    with decoding(path, "MATLAB"), warnings.catch_warnings(action="ignore"):
        variables = reader.read_mat(path) if reader else matlab.loadmat(path, simplify_cells=True)
        for name, value in variables.items():
            if not name.startswith(("__", "#")):
                _add(container, name, value)
    return container.read(key, columns, rate)


def _add(container: Container, name: str, value: Any) -> None:
    """The members of a cell or of a struct array share a name, and so become sweeps."""
    if isinstance(value, matlab.mat_struct):
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, dict):
        for field, member in value.items():
            _add(container, f"{name}/{field}", member)
    elif isinstance(value, list):
        for member in value:
            _add(container, name, member)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        _add(container, name, list(value.ravel(order="F")))
    elif isinstance(value, np.generic | int | float | str) or type(value) is np.ndarray:
        container.add(name, value)  # not a sparse matrix, a function or an object

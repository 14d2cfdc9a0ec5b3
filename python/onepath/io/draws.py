"""The variables of files of draws or time series, each as a list of chains."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from onepath.io.arrays import read_npy, read_npz
from onepath.io.letters import read_letters
from onepath.io.traces import array_of, column_of
from onepath.mixing.variables import CHAIN_COLUMNS, select, split_by_chain, variables_of


@dataclass
class Draws:
    #: A list of chains for each name, or the reason why it could not be read.
    variables: dict[str, list[Any] | ValueError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  #: on what was left out


def read_draws(paths: Sequence[Path], columns: Sequence[str], key: str | None) -> Draws:
    """The files hold chains of the same variables."""
    files = [_read_file(path, list(columns) or None, key) for path in paths]
    names = list(files[0].variables)
    joined = Draws(notes=list(dict.fromkeys(note for file in files for note in file.notes)))
    for path, file in zip(paths, files, strict=True):
        if len(names) == len(file.variables) == 1:
            file.variables = dict(zip(names, file.variables.values(), strict=True))
        if differing := set(names) ^ set(file.variables):
            raise ValueError(
                f"{path} and {paths[0]} differ in their columns, such as {min(differing)!r}"
            )
    for name in names:
        parts = [file.variables[name] for file in files]
        faults = [part for part in parts if isinstance(part, ValueError)]
        chains = [chain for part in parts if isinstance(part, list) for chain in part]
        joined.variables[name] = faults[0] if faults else chains
    return joined


def _read_file(path: Path, columns: list[str] | None, key: str | None) -> Draws:
    match path.suffix.lower():
        case ".npy":
            return _from_array(read_npy(path), path.stem, columns, path)
        case ".npz":
            arrays = read_npz(path)
            if key is None and columns and set(columns) <= arrays.keys():
                parts = (_from_array(arrays[name], name, None, path) for name in columns)
                return Draws({name: x for part in parts for name, x in part.variables.items()})
            return _from_array(array_of(arrays, key, path), key or path.stem, columns, path)
        case ".nc" | ".nc4" | ".netcdf":
            return Draws(_as_lists(variables_of(_posterior(path), columns)))

    from onepath.io.tables import naming, read_text  # pyarrow is slow to import

    text = read_text(path)
    if (letters := read_letters(text)) is not None:
        return Draws({path.stem: letters})
    with naming(path):
        return _from_table(text, columns, path)


def _from_array(array: Any, name: str, columns: list[str] | None, path: Path) -> Draws:
    if array.dtype.names:
        return Draws({name: [array[name]] for name in select(array.dtype.names, columns)})
    if columns:
        return Draws({f"column {column}": [column_of(array, column, path)] for column in columns})
    array = array.ravel() if array.ndim == 2 and 1 in array.shape else np.atleast_1d(array)
    if array.ndim > 1 and len(array) > array.shape[1]:
        raise ValueError(
            f"{path} has shape {array.shape}, which is more chains than draws; "
            "save it as (chain, draw), or choose a --column"
        )
    return Draws(_as_lists(variables_of({"x": array}, None) if array.ndim > 2 else {name: array}))


def _as_lists(variables: dict[str, Any]) -> dict[str, list[Any] | ValueError]:
    return {
        name: x if isinstance(x, list | ValueError) else list(np.atleast_2d(x))
        for name, x in variables.items()
    }


def _posterior(path: Path) -> Any:
    try:
        import h5netcdf  # noqa: F401
        import h5py  # noqa: F401
        import xarray
    except ImportError:
        raise ValueError(
            f"reading {path} needs the extra 'netcdf': in onepath's folder, pip install '.[netcdf]'"
        ) from None
    path.stat()
    try:
        with xarray.open_datatree(path, engine="h5netcdf") as tree:
            return tree.children.get("posterior", tree).to_dataset().load()
    except OSError as error:
        raise ValueError(f"{path} cannot be read as NetCDF-4: {error}") from None


def _from_table(text: str, columns: list[str] | None, path: Path) -> Draws:
    from onepath.io.tables import Table

    table = Table(text)
    layout = table.layout
    # A name that is absent or used twice cannot stand for its column.
    names = [
        name if name and layout.names.count(name) == 1 else f"column {c}"
        for c, name in enumerate(layout.names)
    ]
    numeric, index = set(layout.numeric), {name: c for c, name in enumerate(names)}
    if columns:
        by_number = {str(c): name for c, name in enumerate(names) if str(c) not in index}
        chosen = select(names, [by_number.get(column, column) for column in columns])
    else:
        chosen = select(names, None)
    needed = [index[name] for name in dict.fromkeys([*chosen, *CHAIN_COLUMNS]) if name in index]
    found: dict[int, Any] = {}
    for read, which in ((table.numbers, numeric), (table.words, set(needed) - numeric)):
        if wanted := [c for c in needed if c in which]:
            found |= zip(wanted, read(wanted), strict=True)

    draws = Draws()
    if not columns and len(names) > 1:
        counters = [
            name for name in chosen if index[name] in layout.counters and _rises(found[index[name]])
        ]
        words = [name for name in chosen if index[name] not in numeric]
        if len(counters) + len(words) == len(chosen):  # labels are all there is
            words = [
                name for name in words if len(set(found[index[name]])) == len(found[index[name]])
            ]
        draws.notes += [
            f"Left out {name!r}, which rises like row numbers or times." for name in counters
        ]
        draws.notes += [
            f"Left out {name!r}, which holds text; --column takes it as labels." for name in words
        ]
        chosen = [name for name in chosen if name not in counters + words]
    if not chosen:
        raise ValueError(f"found no series; choose a --column from {table.listing}")

    if warmup := _saved_warmup(text[:20_000]):
        draws.notes.append(f"Dropped {warmup} warm-up draws from each chain.")
    readable = {names[c]: x[warmup:] for c, x in found.items() if not isinstance(x, ValueError)}
    chains = _as_lists(split_by_chain(readable))
    for name in chosen:
        draws.variables[name] = chains.get(name) or ValueError(f"in {path}, {found[index[name]]}")
    return draws


def _rises(values: Any) -> bool:
    return not isinstance(values, ValueError) and bool((np.diff(values) > 0).mean() > 0.95)


def _saved_warmup(head: str) -> int:
    """The number of rows of warm-up, from the settings that Stan writes as comments."""
    settings = dict(re.findall(r"(?m)^#\s*(\w+)\s*=\s*(\w+)", head))
    saved = settings.get("save_warmup", "0").lower() in ("1", "true")
    if not saved or settings.get("algorithm", "").lower() == "fixed_param":
        return 0
    warmup = int(settings.get("num_warmup", settings.get("warmup", 0)))
    return math.ceil(warmup / max(int(settings.get("thin", 1)), 1))

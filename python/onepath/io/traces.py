"""One trace from a file of any supported kind."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from onepath._arguments import real_array
from onepath.io.arrays import read_npy, read_npz


def read_trace(path: Path, *, column: str | None = None, key: str | None = None) -> NDArray[Any]:
    """`key` names an array of an ``.npz`` file; `column` is a column's name or index."""
    suffix = path.suffix.lower()
    if key is not None and suffix != ".npz":
        raise ValueError(f"--key names an array in an .npz file, which {path} is not")
    if suffix == ".npy":
        return column_of(read_npy(path), column, path)
    if suffix == ".npz":
        arrays = read_npz(path)
        if key is None and column in arrays:
            key, column = column, None
        return column_of(array_of(arrays, key, path), column, path)

    if suffix in (".mrc", ".mrcs", ".tif", ".tiff", ".png"):
        raise ValueError(f"{path} is an image; to recover from it, give a size such as 16x16")

    from onepath.io.tables import read_column  # pyarrow is slow to import

    return read_column(path, column)


def array_of(arrays: dict[str, NDArray[Any]], key: str | None, path: Path) -> NDArray[Any]:
    if not arrays:
        raise ValueError(f"{path} holds no array")
    if key is None:
        series = [name for name, array in arrays.items() if array.size > 1]
        key = series[0] if len(series) == 1 else "data"
    if key not in arrays:
        raise ValueError(f"{path} holds the arrays {', '.join(arrays)}; choose one with --key")
    return arrays[key]


def column_of(array: NDArray[Any], column: str | None, path: Path) -> NDArray[Any]:
    if array.dtype.names:
        if column not in array.dtype.names:
            raise ValueError(
                f"{path} has fields; choose --column from {', '.join(array.dtype.names)}"
            )
        array, column = array[column], None
    array = real_array(str(path), array)
    if array.ndim not in (1, 2):
        raise ValueError(f"{path} has shape {array.shape}, but a trace is 1-D or a table's column")
    table = array.reshape(-1, 1) if array.ndim == 1 or len(array) == 1 else array
    # Channels are saved in rows as often as in columns, and there are always fewer than samples.
    table = table.T if 0 < len(table) < table.shape[1] else table
    count = table.shape[1]
    if column is None and count == 1:
        return table[:, 0]
    if column is None or not column.isdecimal() or int(column) >= count:
        raise ValueError(f"{path} has shape {array.shape}; choose --column from 0 to {count - 1}")
    return table[:, int(column)]

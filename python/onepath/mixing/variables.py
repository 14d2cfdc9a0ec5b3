"""The variables of a table, each as chains."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

#: Columns that number the rows of a table of draws, in ArviZ, CmdStanPy and R's posterior.
CHAIN_COLUMNS = ("chain", "chain__", ".chain")
_INDEX_COLUMNS = ("draw", ".draw", ".iteration", "rownames", "Unnamed: 0", "")


def variables_of(table: Any, wanted: Sequence[str] | None) -> dict[str, Any]:
    """Scalar variables by name. A wanted name also selects the elements of an array variable."""
    table = getattr(table, "posterior", table)
    if hasattr(table, "data_vars"):
        found = {
            name: x
            for key, array in table.data_vars.items()
            for name, x in _labelled(str(key), array)
        }
    elif hasattr(table, "dims"):
        found = dict(_labelled(str(table.name or "x"), table))
    elif hasattr(table, "columns"):
        found = _columns(table)
    elif isinstance(table, Mapping):
        found = {
            name: x for key, values in table.items() for name, x in _elements(str(key), values)
        }
    else:
        raise TypeError("summary takes a dict, a DataFrame, or an xarray or ArviZ object")
    return {name: found[name] for name in select(list(found), wanted)}


def select(names: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """By default, all but row numbers and Stan's diagnostics, whose names end in ``__``."""
    if wanted is None:
        skipped = CHAIN_COLUMNS + _INDEX_COLUMNS
        return [name for name in names if not name.endswith("__") and name not in skipped]
    chosen, known = [], set(names)
    for want in [wanted] if isinstance(wanted, str) else wanted:
        matches = (
            [want] * (want in known)
            or [name for name in names if name.startswith((f"{want}[", f"{want}."))]
            or [name for name in names if name.casefold() == want.casefold()]
        )
        if not matches:
            listing = ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
            raise ValueError(f"there is no variable {want!r}; choose from {listing}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def split_by_chain(columns: dict[str, Any]) -> dict[str, Any]:
    """Where a column numbers the chains, each column as a list of them."""
    key = next((name for name in CHAIN_COLUMNS if name in columns), None)
    if key is None:
        return columns
    _, chain, counts = np.unique(np.asarray(columns[key]), return_inverse=True, return_counts=True)
    rows = np.split(np.argsort(chain, kind="stable"), counts.cumsum()[:-1])
    return {
        name: [getattr(values, "iloc", values)[part] for part in rows]
        for name, values in columns.items()
    }


def _columns(frame: Any) -> dict[str, Any]:
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise ValueError("several columns have the same name")
    columns = {str(name): frame[name] for name in frame.columns}
    if "chain" in getattr(getattr(frame, "index", None), "names", ()):
        columns["chain"] = frame.index.get_level_values("chain")
    return split_by_chain(columns)


def _labelled(name: str, array: Any) -> Iterator[tuple[str, Any]]:
    if "draw" not in array.dims and array.ndim == 1:
        yield name, array.to_numpy()
    elif "draw" not in array.dims:
        yield name, ValueError(f"it has the dimensions {array.dims}, and none is named 'draw'")
    else:
        array = array if "chain" in array.dims else array.expand_dims("chain")
        array = array.transpose("chain", "draw", ...)
        labels = [array[dimension].to_numpy() for dimension in array.dims[2:]]
        # Named axes leave no doubt, however many chains there are.
        yield from ((key, list(x)) for key, x in _elements(name, array.to_numpy(), labels))


def _elements(name: str, values: Any, labels: list[Any] | None = None) -> Iterator[tuple[str, Any]]:
    if getattr(values, "ndim", 1) <= 2:
        yield name, values
        return
    array = np.asanyarray(values)
    indices = product(*(labels or map(range, array.shape[2:])))
    for index, position in zip(indices, np.ndindex(array.shape[2:]), strict=True):
        yield f"{name}[{', '.join(map(str, index))}]", array[:, :, *position]

"""The variables of a text table of draws, such as Stan writes."""

import math
import re
from typing import Any

import numpy as np

from onepath.io.tables import Table
from onepath.mixing.variables import is_index, select, split_by_chain


def table_variables(
    text: str, wanted: list[str] | None, missing: str | None
) -> tuple[dict[str, Any], list[str]]:
    """Each variable's chains, or a ValueError; and notes on what was left out."""
    if missing is not None:
        text = re.sub(rf"(?<![^\s,;|]){re.escape(missing)}(?![^\s,;|])", "NA", text)
    table = Table(text)
    # A name that is absent or used twice cannot stand for its column.
    given = table.layout.names
    names = [n if n and given.count(n) == 1 else f"column {c}" for c, n in enumerate(given)]
    by_number = {str(c): name for c, name in enumerate(names) if str(c) not in given}
    chosen = select(names, wanted and [by_number.get(name, name) for name in wanted])
    columns = _read(table, names, {*chosen, *filter(is_index, names)})
    if not any(given) and len(names) > len(next(iter(columns.values()))) and not wanted:
        raise ValueError("it has more columns than rows; each draw must be a row")

    notes = {} if wanted or len(names) == 1 else _unwanted(table, names, columns, chosen)
    chosen = [name for name in chosen if name not in notes]
    if not chosen:
        raise ValueError(f"found no series; choose a --column from {table.listing}")
    remarks = [f"Left out {name!r}, which {reason}." for name, reason in notes.items()]
    if warmup := _saved_warmup(text[:20_000]):
        remarks.append(f"Dropped {warmup} warm-up draws from each chain.")
    readable = {name: x[warmup:] for name, x in columns.items() if not isinstance(x, ValueError)}
    columns |= split_by_chain(readable)
    return {name: columns[name] for name in chosen}, remarks


def _read(table: Table, names: list[str], needed: set[str]) -> dict[str, Any]:
    numeric = set(table.layout.numeric)
    columns: dict[str, Any] = {}
    for read, as_numbers in ((table.numbers, True), (table.words, False)):
        which = [
            c for c, name in enumerate(names) if name in needed and (c in numeric) == as_numbers
        ]
        if which:
            columns |= {names[c]: values for c, values in zip(which, read(which), strict=True)}
    return columns


def _unwanted(
    table: Table, names: list[str], columns: dict[str, Any], chosen: list[str]
) -> dict[str, str]:
    """The columns that are not series, each with the reason."""
    readable = {name: columns[name] for name in chosen if not isinstance(columns[name], ValueError)}
    counters = [
        names[c]
        for c in table.layout.counters
        if names[c] in readable and (np.diff(readable[names[c]]) > 0).mean() > 0.95
    ]
    words = [name for name, values in readable.items() if values.dtype == object]
    if len(counters) + len(words) == len(chosen):  # labels are all there is, so drop only the ids
        words = [name for name in words if len(set(readable[name])) == len(readable[name])]
    return dict.fromkeys(counters, "rises like row numbers or times") | dict.fromkeys(
        words, "holds text; --column takes it as labels"
    )


def _saved_warmup(head: str) -> int:
    """The number of rows of warm-up, from the settings that Stan writes as comments."""
    settings = dict(re.findall(r"(?m)^#\s*(\w+)\s*=\s*(\w+)", head))
    saved = settings.get("save_warmup", "0").lower() in ("1", "true")
    if not saved or settings.get("algorithm", "").lower() == "fixed_param":
        return 0
    warmup = int(settings.get("num_warmup", settings.get("warmup", 0)))
    return math.ceil(warmup / max(int(settings.get("thin", 1)), 1))

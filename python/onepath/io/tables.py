"""Delimited text, as people save it."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow import csv

from onepath._arguments import Floats
from onepath.io.layout import COMMENT, MISSING, SPACES, Layout, find_layout, is_number, split

_HEAD_LINES = 1000
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)


def read_column(path: Path, column: str | None) -> Floats:
    """One column, chosen by name or index, with NaN for each empty cell."""
    text = path.read_bytes().decode("utf-8-sig", errors="replace").replace("−", "-")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    try:
        if "\0" in text[:4096]:
            raise ValueError("it is not UTF-8 text, .npy or .npz")
        head = text.split("\n", _HEAD_LINES)[:_HEAD_LINES]
        layout = find_layout(head)
        start = sum(len(line) + 1 for line in head[: layout.first_row])
        if len(layout.names) > 1 and not any(head[layout.first_row + 1 :]):
            raise ValueError("it has a single row; save the samples as a column")
        return _parse(text[start:], layout, _choose(layout, column))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write_column(file: BinaryIO, name: str, values: ArrayLike) -> None:
    csv.write_csv(pa.table({name: values}), file)


def _choose(layout: Layout, column: str | None) -> int:
    names = layout.names
    listing = ", ".join(f"{c} ({names[c]})" if names[c] else str(c) for c in layout.numeric[:12])
    if column is None:
        signals = [c for c in layout.numeric if c not in layout.counters or len(names) == 1]
        if not signals:
            raise ValueError("its only numbers rise like row numbers or times; choose a --column")
        if len(signals) > 1:
            raise ValueError(f"it has several columns of numbers; choose --column from {listing}")
        return signals[0]
    matches = [c for c, name in enumerate(names) if name == column] or [
        c for c, name in enumerate(names) if name.casefold() == column.strip().casefold()
    ]
    if not matches and column.isdecimal() and int(column) < len(names):
        matches = [int(column)]
    if len(matches) > 1:
        raise ValueError(f"several columns are named {column!r}; choose one by its index")
    if not matches:
        raise ValueError(f"it has no column {column!r}; choose from {listing}")
    return matches[0]


def _parse(body: str, layout: Layout, column: int) -> Floats:
    single = len(layout.names) == 1
    if "#" in body:
        body = COMMENT.sub("", body)
    if layout.separator == SPACES:
        body = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", SPACES, body))
    body = _without_footer(body, layout.separator)
    try:
        return _read(body, layout, column, keep_empty_lines=single)
    except pa.ArrowInvalid:
        # Padding around an empty cell is rare, and slow to remove.
        trimmed = re.sub(
            rf"(?m) +(?=[{layout.separator}]|$)|(^|(?<=[{layout.separator}])) +", "", body
        )
    try:
        return _read(trimmed, layout, column, keep_empty_lines=single)
    except pa.ArrowInvalid as error:
        raise ValueError(_fault(trimmed, layout, column) or str(error)) from None


def _read(body: str, layout: Layout, column: int, *, keep_empty_lines: bool) -> Floats:
    names = [str(c) for c in range(len(layout.names))]
    # Arrow's threads may drop the buffer late. If Python owned it, that could abort at exit.
    buffer = pa.BufferOutputStream()
    buffer.write(f"{body}\n".encode())
    table = csv.read_csv(
        pa.BufferReader(buffer.getvalue()),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=not keep_empty_lines),
        csv.ConvertOptions(
            column_types={names[column]: pa.float64()},
            include_columns=[names[column]],
            null_values=MISSING,
            decimal_point=layout.decimal,
        ),
    )
    return np.asarray(table.column(0), dtype=np.float64)


def _without_footer(body: str, separator: str) -> str:
    """Drops empty rows at the end, and rows there that a spreadsheet's user labelled as totals."""
    while True:
        rest, _, last = body.rstrip("\n ").rpartition("\n")
        cells = [cell for cell in split(last, separator) if cell]
        if not rest or (cells and not _SUMMARY.fullmatch(cells[0])):
            return body.rstrip("\n ")
        body = rest


def _fault(body: str, layout: Layout, column: int) -> str | None:
    """Names the first row that cannot be read."""
    for number, line in enumerate(body.split("\n"), start=1):
        cells = split(line, layout.separator)
        if not cells:
            continue
        if len(cells) != len(layout.names):
            return (
                f"data row {number} has {len(cells)} cells, not {len(layout.names)}: {line[:60]!r}"
            )
        cell = cells[column]
        other_mark = "." if layout.decimal == "," else ","
        if cell not in MISSING and (not is_number(cell) or other_mark in cell):
            return f"data row {number} has {cell[:40]!r} where a number belongs"
    return None

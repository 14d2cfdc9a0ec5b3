"""Delimited text, as people save it."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from pyarrow import csv

from onepath.io.layout import COMMENT, MISSING, SPACES, find_layout, is_number, split

_HEAD_LINES, _HEAD_CHARACTERS = 1000, 100_000
_SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)


def read_text(path: Path, advice: str = "") -> str:
    """`advice` is for a file that turns out not to be text."""
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    if "\0" in text[:4096]:
        raise ValueError(
            f"{path} is not UTF-8 text, and its name gives no other known format{advice}"
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


class Table:
    def __init__(self, text: str) -> None:
        text = text.replace("−", "-")
        head = _head(text)
        self.layout = layout = find_layout(head)
        if len(layout.names) > 1 and not any(head[layout.first_row + 1 :]):
            raise ValueError("it has a single row; save the samples as a column")
        body = text[sum(len(line) + 1 for line in head[: layout.first_row]) :]
        if "#" in body:
            body = COMMENT.sub("", body)
        if "\n " in body:
            body = re.sub(r"(?m)^ +$", "", body)
        if layout.separator == SPACES:
            body = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", SPACES, body))
        self._body = _without_footer(body, layout.separator)

    @property
    def listing(self) -> str:
        names, shown = self.layout.names, self.layout.numeric or range(len(self.layout.names))
        return ", ".join(f"{c} ({names[c]})" if names[c] else str(c) for c in shown[:12])

    def numbers(self, columns: list[int]) -> list[NDArray[np.float64] | ValueError]:
        """Each column with NaN for its empty cells, or the reason why it is not numbers."""
        try:
            return [np.asarray(cells, np.float64) for cells in self._read(columns, pa.float64())]
        except pa.ArrowInvalid:
            return [self._converted(cells) for cells in self.words(columns)]

    def words(self, columns: list[int]) -> list[NDArray[Any]]:
        """Each column as text, with None for its empty cells."""
        from pyarrow import compute  # slow to import

        try:
            trimmed = map(compute.utf8_trim_whitespace, self._read(columns, pa.string()))
        except pa.ArrowInvalid as error:
            raise ValueError(self._ragged_row() or str(error)) from None
        return [
            np.asarray(
                compute.if_else(compute.is_in(cells, pa.array(MISSING)), None, cells), object
            )
            for cells in trimmed
        ]

    def _read(self, columns: list[int], kind: Any) -> list[Any]:
        layout, wanted = self.layout, [str(c) for c in columns]
        # Arrow's threads may drop the buffer late. If Python owned it, that could abort at exit.
        buffer = pa.BufferOutputStream()
        buffer.write(f"{self._body}\n".encode())
        table = csv.read_csv(
            pa.BufferReader(buffer.getvalue()),
            csv.ReadOptions(
                column_names=list(map(str, range(len(layout.names)))), block_size=1 << 23
            ),
            csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=len(layout.names) > 1),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, kind),
                include_columns=wanted,
                null_values=MISSING,
                decimal_point=layout.decimal,
            ),
        )
        return list(table.columns)

    def _converted(self, cells: NDArray[Any]) -> NDArray[np.float64] | ValueError:
        other_mark = "." if self.layout.decimal == "," else ","
        for row, cell in enumerate(cells, start=1):
            if cell is not None and (not is_number(cell) or other_mark in cell):
                return ValueError(f"data row {row} has {cell[:40]!r} where a number belongs")
        return np.array([float((cell or "nan").replace(",", ".")) for cell in cells])

    def _ragged_row(self) -> str | None:
        width = len(self.layout.names)
        for row, line in enumerate(self._body.split("\n"), start=1):
            if len(cells := split(line, self.layout.separator)) not in (0, width):
                return f"data row {row} has {len(cells)} cells, not {width}: {line[:60]!r}"
        return None


def write_column(file: BinaryIO, name: str, values: ArrayLike) -> None:
    csv.write_csv(pa.table({name: values}), file)


def _head(text: str) -> list[str]:
    """The lines that decide the layout: fewer if they are long."""
    lines, rows, characters = text.split("\n", _HEAD_LINES)[:_HEAD_LINES], 0, 0
    for count, line in enumerate(lines):
        if rows >= 40 and characters > _HEAD_CHARACTERS:
            return lines[:count]
        rows, characters = rows + (not line.startswith("#")), characters + len(line)
    return lines


def _without_footer(body: str, separator: str) -> str:
    """Drops empty rows at the end, and rows there that a spreadsheet's user labelled as totals."""
    while True:
        rest, _, last = body.rstrip("\n ").rpartition("\n")
        cells = [cell for cell in split(last, separator) if cell]
        if not rest or (cells and not (len(cells) > 1 and _SUMMARY.fullmatch(cells[0]))):
            return body.rstrip("\n ")
        body = rest

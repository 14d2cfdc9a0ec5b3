"""Results as JSON and CSV, for other programs to read."""

import csv
import io
import json
import math
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from onepath._arguments import Path
from onepath.io.writing import replacing


def as_json(value: Any) -> str:
    """A dataclass's fields keep their names. What is not a finite number becomes null."""
    return json.dumps(_plain(value), allow_nan=False)


def write_records(path: Path, records: list[dict[str, Any]]) -> None:
    write_columns(path, {name: [record[name] for record in records] for name in records[0]})


def write_columns(path: Path, columns: dict[str, Any]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(safe_cell, columns))
    writer.writerows(map(safe_cell, row) for row in zip(*_plain(columns).values(), strict=True))
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # without the mark, Excel misreads β


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def safe_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    value = " ".join(value) if isinstance(value, list) else value
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def heading(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name

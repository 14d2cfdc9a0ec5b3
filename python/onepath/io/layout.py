"""How a table is laid out in a text file: its separator, its header and where its numbers begin."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

#: Cells that stand for a missing sample.
MISSING = (
    *("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None"),
    *("#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!"),
)
COMMENT = re.compile(r"(?m)^[ \t]*#(?!N/A|[A-Z/0]+[!?]).*\n?")
SPACES = " "
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    first_row: int  #: the index of the first line that holds data
    names: list[str]  #: one per column; empty where the header has none
    numeric: list[int]  #: the columns that hold numbers
    counters: list[int]  #: those of them that rise in equal steps, as row numbers and times do


def find_layout(lines: list[str]) -> Layout:
    """The layout that the first lines of a file show."""
    content = {i: line for i, line in enumerate(lines) if line.strip() and not COMMENT.match(line)}
    separator = _separator(list(content.values()))
    rows = {i: split(line, separator) for i, line in content.items()}
    with_numbers = [row for row in rows.values() if any(map(is_number, row))]
    if not rows:
        raise ValueError("it is empty")
    filled = sum(any(cell not in MISSING for cell in row) for row in rows.values())
    if not with_numbers or 4 * len(with_numbers) < filled - 20:
        return _layout_of_words(content, ";" if separator == SPACES else separator)
    width = Counter(map(len, with_numbers)).most_common(1)[0][0]
    body = [row for row in with_numbers if len(row) == width]
    body = body[len(body) // 4 :]  # clear of any title that has a number in it
    numeric = [c for c in range(width) if _mostly_numbers([row[c] for row in body])]

    def is_data(row: list[str]) -> bool:
        cells = [row[c] for c in numeric if c < len(row)]
        readable = all(is_number(cell) or cell in MISSING for cell in cells)
        return len(row) == width and readable and (any(cells) or width == 1)

    first_row = next((i for i, row in rows.items() if is_data(row)), None)
    if first_row is None:
        raise ValueError("found no column of numbers")
    header = [row for i, row in rows.items() if i < first_row]
    # A row with some numbers, right above the data, is data with a fault and not a header.
    while header and len(header[-1]) == width and any(is_number(header[-1][c]) for c in numeric):
        if len(header) == 1 and not any(header[0][c] in MISSING for c in numeric):
            break  # names such as "time,450,520"
        header.pop()
        first_row = list(rows)[len(header)]
    if _is_default_header(rows[first_row], body):
        header, first_row = [rows[first_row]], first_row + 1
    comments = [line.lstrip("# ") for line in lines[:first_row] if COMMENT.match(line)]
    if not header and comments and len(split(comments[-1], separator)) == width:
        header = [split(comments[-1], separator)]  # as numpy.savetxt writes it
    empty = [c for c in range(width) if all(row[c] in MISSING for row in body)]
    names = _names(header, width, padded=width - 1 in empty)
    numeric = sorted(numeric + [c for c in empty if names[c]])  # their numbers may come later
    cells = [row[c] for row in body for c in numeric]
    decimal = _decimal_mark(cells)
    counters = [c for c in numeric if _counts([row[c] for row in body])]
    return Layout(separator, decimal, first_row, names, numeric, counters)


def _layout_of_words(content: dict[int, str], separator: str) -> Layout:
    """A table of labels. Its first row is a header if none of its words comes again."""
    first_row = next(iter(content))
    names, *rows = (split(line, separator) for line in content.values())
    if any(set(names) & set(row) for row in rows):
        return Layout(separator, ".", first_row, [""] * len(names), [], [])
    return Layout(separator, ".", first_row + 1, names, [], [])


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", SPACES).strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _separator(lines: list[str]) -> str:
    """The first candidate that splits most rows. A comma may mark decimals, so it comes late."""
    later = lines[len(lines) // 2 :]

    def splits(separator: str) -> bool:
        return 2 * sum(len(split(line, separator)) > 1 for line in later) > len(later)

    for separator in ";\t|":
        if splits(separator):
            return separator
    if not splits(","):
        return SPACES if splits(SPACES) else ";"
    if not all(
        is_number(cell) or cell in MISSING for line in later for cell in split(line, SPACES)
    ):
        return ","
    if splits(SPACES):
        return "," if any(", " in line for line in later) else SPACES
    return _comma_in_pairs(lines, later)


def _comma_in_pairs(lines: list[str], later: list[str]) -> str:
    """Rows such as 12,5 are two columns of integers, or one with a decimal comma."""
    header = [line for line in lines[: len(lines) // 2] if not is_number(line.strip())]
    if (header and "," in header[-1]) or _counts([line.split(",")[0] for line in later]):
        return ","
    names_a_column = header and re.fullmatch(r"\S+( [(\[].*)?", header[-1].strip())
    if names_a_column or any("," not in line or re.match(r"-0,|.*,0\d", line) for line in later):
        return ";"
    raise ValueError(
        f"{later[0].strip()!r} could be two integers or one number with a decimal comma; "
        "add a header row that names the columns"
    )


def _decimal_mark(cells: list[str]) -> str:
    with_comma = [cell for cell in cells if "," in cell and is_number(cell)]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        raise ValueError(
            f"the comma in {with_comma[0]!r} could mark decimals or thousands; "
            "save the numbers with a decimal point and no grouping"
        )
    return "," if with_comma else "."


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _is_default_header(row: list[str], body: list[list[str]]) -> bool:
    """pandas names unnamed columns 0, 1, …, which would pass for samples."""
    labels = row[1:] if row[0] == "" else row
    if not labels or labels != [str(i) for i in range(len(labels))]:
        return False
    last = [other[-1] for other in body if is_number(other[-1])]
    values = [float(cell.replace(",", ".")) for cell in last] or [0]
    spread = max(values) - min(values)
    plausible = min(values) - spread <= len(labels) - 1 <= max(values) + spread
    return row[0] == "" or not plausible or all("." in cell for cell in last)


def _names(header: list[list[str]], width: int, *, padded: bool) -> list[str]:
    """The first full row above the data. A title lies above it, and a row of units below."""
    if width == 1:
        return header[-1][:1] if header else [""]
    for row in header:
        if len(row) == width and sum(map(bool, row)) >= max(width - 1, 1) and any(row[1:]):
            return row
    if header and len(header[-1]) == width - 1:
        # Rows end with a separator, or begin with row names, for which R writes no name.
        return [*header[-1], ""] if padded else ["", *header[-1]]
    return [""] * width


def _counts(cells: list[str]) -> bool:
    values = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
    steps = [after - before for before, after in pairwise(values)]
    return len(steps) >= 8 and 0 < max(steps) < 4 * min(steps)

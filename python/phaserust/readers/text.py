"""Tables of numbers in text. NumPy parses them; this file says which lines are the table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from .._checks import Reals, require_memory
from .sources import BETA_NAMES, CHAIN_NAMES, TEMPERATURE_NAMES, Source, plain

#: Labels are looked for among this many columns at either end of a table.
EDGE = 4
_DELIMITERS = (",", ";", "|", None)
_PADDING = " \t\r\n,;|[]\ufeff\xa0\x1a"
_SPELLINGS = {"−": "-", "true": "1", "false": "0", "d+": "e+", "d-": "e-"}
_SAMPLED_LINES = 200


def _lines(stream: IO[bytes]) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, with their numbers."""
    decoded = from_bytes(stream.read(2**16), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise ValueError(
            "it is not text; the suffix picks the reader: .npy, .npz, .h5, .mat, or text for any other"
        )
    stream.seek(0)
    for number, line in enumerate(io.TextIOWrapper(stream, decoded.encoding, errors="replace"), 1):
        if (content := line.strip(_PADDING)).strip(_PADDING + '"'):
            yield number, content


def _fields(line: str, delimiter: str | None) -> list[str]:
    quoted = csv.reader([line], delimiter=delimiter or ("\t" if "\t" in line else " "), skipinitialspace=True)
    return [field.strip() for field in next(quoted)]


def _respelled(line: str, delimiter: str | None) -> str:
    """The line with its numbers as NumPy takes them."""
    if '"' in line:
        line = (delimiter or " ").join(field.replace(",", ".") for field in _fields(line, delimiter))
    elif delimiter != ",":
        line = line.replace(",", ".")
    if not line.isascii() or any(letter in line for letter in "uUlLdD"):
        line = line.lower()
        for spelling, usual in _SPELLINGS.items():
            line = line.replace(spelling, usual)
    return line


def _parse(lines: Iterable[str], delimiter: str | None) -> Reals:
    return np.loadtxt(
        (_respelled(line, delimiter) for line in lines), delimiter=delimiter, comments="#", ndmin=2
    )


def _width(line: str, delimiter: str | None) -> int:
    """How many numbers the line holds, or zero if it holds anything else."""
    with suppress(ValueError):
        return _parse([line], delimiter).size
    return 0


def _is_comment(line: str) -> bool:
    return line.startswith(("#", "%", "!", "//", '"#'))


def _dialect(lines: list[str], delimiters: Iterable[str | None]) -> tuple[str | None, int]:
    """The delimiter and the number of columns that most of the later lines have."""
    later = [line for line in lines if not _is_comment(line)][::-1]
    votes: Counter[tuple[str | None, int]] = Counter()
    for line in later[: max(3, len(later) // 2) : max(1, len(later) // 14)] + later[-1:]:
        fitting = ((delimiter, width) for delimiter in delimiters if (width := _width(line, delimiter)))
        votes.update(islice(fitting, 1))
    if votes:
        return max(votes, key=lambda vote: (votes[vote], vote[1]))
    if not later:
        raise ValueError("it holds no rows of numbers")
    delimiter = max(delimiters, key=lambda delimiter: len(later[0].split(delimiter)))
    return delimiter, len(later[0].split(delimiter))


def _is_row(line: str, delimiter: str | None, width: int) -> bool:
    """Whether a line is meant as data, even if it is faulty. A header may number the columns."""
    if _is_comment(line):
        return False
    numbers = []
    for word in _respelled(line, delimiter).split(delimiter):
        with suppress(ValueError):
            numbers.append(float(word))
    counts = len(numbers) > 3 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
    return 2 * len(numbers) > width and not counts


def _fault(rows: list[tuple[int, str]], delimiter: str | None, width: int) -> ValueError:
    for number, line in rows:
        if _width(line, delimiter) == width:
            continue
        words = _respelled(line, delimiter).partition("#")[0].split(delimiter)
        for column, word in enumerate(words, 1):
            if not word.strip() or not _width(word, delimiter):
                return ValueError(
                    f"line {number}, column {column} holds {word.strip()[:40]!r}, which is not a number"
                )
        return ValueError(
            f"line {number} has {len(words)} values, but the other rows have {width}; the rows are ragged, "
            "or the file is truncated"
        )
    return ValueError(f"lines {rows[0][0]} to {rows[-1][0]} are not a table of numbers")


def read_text(path: Path, stream: IO[bytes], single_column: bool, wanted: Iterable[str]) -> Source:
    lines = _lines(stream)
    head = list(islice(lines, _SAMPLED_LINES))
    while (
        head
        and all(_is_comment(line) for _, line in head[-_SAMPLED_LINES // 2 :])
        and (more := list(islice(lines, _SAMPLED_LINES)))
    ):
        head += more
    delimiter, width = _dialect([line for _, line in head], _DELIMITERS[:: -1 if single_column else 1])
    start = next((index for index, (_, line) in enumerate(head) if _is_row(line, delimiter, width)), None)
    if start is None:
        raise ValueError("it holds no rows of numbers")
    above = [line for _, line in head[:start]]
    titles = [_fields(line.lstrip("#%!/ "), delimiter) for line in above]
    # A header has no name for a column of row numbers.
    header = next(
        ([""] * (width - len(names)) + names for names in titles[::-1] if 0 <= width - len(names) <= 1), []
    )
    known = {*TEMPERATURE_NAMES, *BETA_NAMES, *CHAIN_NAMES, *map(plain, wanted)}
    exact = [
        column
        for column in range(width)
        if min(column, width - 1 - column) < EDGE
        or (header and (plain(header[column]) in known or not re.search(r"\d", header[column])))
    ]

    rows = (row for row in chain(head[start:], lines) if not _is_comment(row[1]) and row[1] not in above)
    tables, labels = [], []
    while batch := list(islice(rows, max(1, 2**17 // width))):
        try:
            table = _parse((line for _, line in batch), delimiter).reshape(len(batch), width)
        except ValueError:
            raise _fault(batch, delimiter, width) from None
        with np.errstate(over="ignore"):
            tables.append(table.astype(np.float32))
        if not np.isfinite(tables[-1]).all():
            row, column = np.argwhere(~np.isfinite(tables[-1]))[0]
            raise ValueError(
                f"line {batch[row][0]}, column {column + 1} holds {table[row, column]}; "
                "NaN and infinity are no spins or temperatures"
            )
        labels.append(table[:, exact])
        if len(tables) % 256 == 0:
            require_memory(2 * len(tables) * tables[0].nbytes, "its table", "split the file")
    columns = dict(zip(exact, np.concatenate(labels).T, strict=True))
    return Source(path, {"data": np.concatenate(tables)}, columns=columns, header=header)

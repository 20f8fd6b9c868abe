"""Tables of numbers in text. NumPy parses them; this file says which lines are the table."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
from charset_normalizer import from_bytes

from .._base.checks import Reals, require_memory
from .names import CHAIN_NAMES, LABEL_NAMES, SPIN_NAMES, plain
from .sources import Source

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
    line = line.partition(" # ")[0] if "#" in line else line
    if '"' in line:
        line = (delimiter or " ").join(field.replace(",", ".") for field in _fields(line, delimiter))
    elif delimiter != ",":
        line = line.replace(",", ".")
    if not line.isascii() or any(letter in line for letter in "uUlLdD"):
        line = line.lower()
        for spelling, usual in _SPELLINGS.items():
            line = line.replace(spelling, usual)
    return line


def _cells(line: str, delimiter: str | None) -> list[float | str]:
    def cell(word: str) -> float | str:
        with suppress(ValueError):
            return float(word) if word.isascii() and "_" not in word else word
        return word

    return [cell(word.strip()) for word in _respelled(line, delimiter).split(delimiter)]


def _is_comment(line: str) -> bool:
    """A spreadsheet's #N/A or #DIV/0! is a faulty number."""
    return line.startswith(("#", "%", "!", "//", '"#', "```")) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


class _Dialect(NamedTuple):
    delimiter: str | None
    width: int
    #: Columns of words, such as the name of a run or a phase.
    words: tuple[int, ...] = ()

    @classmethod
    def of_line(cls, line: str, delimiters: Sequence[str | None]) -> Self | None:
        for delimiter in delimiters:
            cells = _cells(line, delimiter)
            words = tuple(column for column, cell in enumerate(cells) if isinstance(cell, str))
            # Under the wrong delimiter, the words are runs of numbers.
            labels = all(
                _near_an_end(column, len(cells)) and re.match(r"[^\d\s+.-]", str(cells[column]))
                for column in words
            )
            if not words or (labels and 4 * len(words) < len(cells)):
                return cls(delimiter, len(cells), words)
        return None

    @classmethod
    def of_table(cls, lines: list[str], delimiters: Sequence[str | None]) -> Self:
        """That of most of the later lines."""
        later = [line for line in lines if not _is_comment(line)][::-1]
        if not later:
            raise ValueError("it holds no rows of numbers")
        asked = later[: max(3, len(later) // 2) : max(1, len(later) // 14)] + later[-1:]
        if votes := Counter(filter(None, (cls.of_line(line, delimiters) for line in asked))):
            return max(votes, key=lambda vote: (votes[vote], vote.width, -len(vote.words)))
        delimiter = max(delimiters, key=lambda delimiter: len(later[0].split(delimiter)))
        return cls(delimiter, len(later[0].split(delimiter)))

    def is_row(self, line: str) -> bool:
        """Whether a line is meant as data, even if it is faulty. A header may number the columns."""
        numbers = (
            []
            if _is_comment(line)
            else [cell for cell in _cells(line, self.delimiter) if isinstance(cell, float)]
        )
        counts = len(numbers) > 3 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
        return 2 * len(numbers) > self.width and not counts

    def parse(self, rows: list[tuple[int, str]], vocabulary: dict[str, int]) -> Reals:
        """Words become their numbers in the `vocabulary`."""
        converters: Any = dict.fromkeys(self.words, lambda word: vocabulary.setdefault(word, len(vocabulary)))
        lines = (_respelled(line, self.delimiter) for _, line in rows)
        with suppress(ValueError):
            table = np.loadtxt(lines, delimiter=self.delimiter, comments=None, converters=converters or None)
            return table.reshape(len(rows), self.width)
        for number, line in rows:
            cells = _cells(line, self.delimiter)
            for column, cell in enumerate(cells):
                if isinstance(cell, str) and column not in self.words:
                    raise ValueError(
                        f"line {number}, column {column + 1} holds {cell[:40]!r}, which is not a number"
                    )
            if len(cells) != self.width:
                raise ValueError(
                    f"line {number} has {len(cells)} values, but the other rows have {self.width}; "
                    "the rows are ragged, or the file is truncated"
                )
        raise ValueError(f"lines {rows[0][0]} to {rows[-1][0]} are not a table of numbers")


def _near_an_end(column: int, width: int) -> bool:
    return min(column, width - 1 - column) < EDGE


def _as_header(names: list[str], width: int) -> list[str]:
    """A name for each column, or nothing if the line is a title."""
    if 0 <= width - len(names) <= 1:
        # A column of row numbers may have no name.
        return [""] * (width - len(names)) + names
    # One word may stand for all the spins, as in "beta spins".
    others = [name for name in names if plain(name) not in LABEL_NAMES]
    spins = [name for name in others if plain(name) in SPIN_NAMES]
    if len(others) < len(names) <= min(EDGE, width) and len(spins) == 1:
        place = names.index(spins[0])
        return names[:place] + ["s0"] * (width - len(names) + 1) + names[place + 1 :]
    return []


def read_text(path: Path, stream: IO[bytes], single_column: bool, wanted: Iterable[str]) -> Source:
    lines = _lines(stream)
    head = list(islice(lines, _SAMPLED_LINES))
    while all(_is_comment(line) for _, line in head[-_SAMPLED_LINES // 2 :]) and (
        more := list(islice(lines, _SAMPLED_LINES))
    ):
        head += more
    dialect = _Dialect.of_table([line for _, line in head], _DELIMITERS[:: -1 if single_column else 1])
    start = next((index for index, (_, line) in enumerate(head) if dialect.is_row(line)), None)
    if start is None:
        raise ValueError("it holds no rows of numbers")
    # pandas calls a column with no name 0.
    start += single_column and head[start][1] == "0" and any("." in line for _, line in head[start:])
    above, width = [line for _, line in head[:start]], dialect.width
    titles = [_fields(line.lstrip("#%!/ "), dialect.delimiter) for line in reversed(above)]
    header = next(filter(None, (_as_header(names, width) for names in titles)), [])
    names = [plain(name) for name in header] or [""] * width
    # Of words, only the names of chains mean anything.
    kept = [column for column in range(width) if column not in dialect.words or names[column] in CHAIN_NAMES]
    known = set(map(plain, wanted))
    exact = {
        place: column
        for place, column in enumerate(kept)
        if _near_an_end(place, len(kept)) or names[column] in known or names[column].isalpha()
    }

    rows = (row for row in chain(head[start:], lines) if not _is_comment(row[1]) and row[1] not in above)
    tables, labels = [], []
    vocabulary: dict[str, int] = {}
    while batch := list(islice(rows, max(1, 2**17 // width))):
        table = dialect.parse(batch, vocabulary)
        with np.errstate(over="ignore"):
            single = table.astype(np.float32)
        if not np.isfinite(single).all():
            row, column = np.argwhere(~np.isfinite(single))[0]
            raise ValueError(
                f"line {batch[row][0]}, column {column + 1} holds {table[row, column]}; "
                "NaN and infinity are no spins or temperatures"
            )
        tables.append(single[:, kept] if dialect.words else single)
        labels.append(table[:, list(exact.values())])
        if len(tables) % 256 == 0:
            require_memory(2 * len(tables) * tables[0].nbytes, "its table", "split the file")
    columns = dict(zip(exact, np.concatenate(labels).T, strict=True))
    return Source(
        path,
        {"data": np.concatenate(tables)},
        columns=columns,
        header=[header[column] for column in kept if header],
    )

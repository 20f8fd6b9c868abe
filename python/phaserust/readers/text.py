"""Tables of numbers in text. NumPy parses them; this file says which lines are the table."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import IO, Any, NamedTuple, Self

import numpy as np
from charset_normalizer import from_bytes

from .._base.checks import Reals, row_batches
from .narrowing import BATCH, compact, narrowed_table
from .sources import Key, Source

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_PADDING = " \t,;|[]\ufeff\xa0\x1a"
# Rows of only these need no respelling. The comma counts only where it parts the columns.
_PLAIN = b",0123456789+-.eE \t\n;|"
_LENGTHS = bytes(ord(" " if chr(code) in "+-, \t" else "x") for code in range(256))
_SPELLINGS = {"−": "-", "true": "1", "false": "0"}
_REMARK = re.compile(
    # A comment or a rule. A spreadsheet's #N/A or #DIV/0! is a faulty number instead.
    r'(?!#N/A|#[A-Z/0]+[!?])("?#|%|!|//|```|[-=_*|: +]{3,}$)'
    # A label such as "T = 1.5" or "beta: 0.4, sweep: 100", but no row that starts with one.
    r"|[^\W\d][^=:,;]{0,30}[=:]\s*[-+−]?\.?\d(?!.*([\s,;]+[-+−]?[\d.]+){3})|[^\W\d]+\s+[-+]?[\d.]+$"
)
# A configuration with no separators, which would otherwise be one large number.
_BITS = re.compile(r"[01]{9,}")
# So many rows, spread over the table, vote on its form, so that a faulty one is the one that gets named.
_VOTES = 3
#: A row of Potts states may count up like a header. A longer one than this does so less than once in 10⁷.
_SHORT_ROW = 7


def _lines(stream: IO[bytes]) -> list[str]:
    # Numbers are in no language, so nothing is probed as prose and the first encoding that fits is taken.
    found = from_bytes(
        stream.read(), steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    content = str(found.best() or "")
    del found
    return content.splitlines()


def _tidied(line: str) -> str:
    line = line.strip(_PADDING)
    return " ".join(line) if _BITS.fullmatch(line) else line if line.strip(_PADDING + '"') else ""


def _counts_up(numbers: Sequence[float]) -> bool:
    """As a header does that numbers the columns."""
    return len(numbers) > 3 and numbers[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(numbers))


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return word.isascii() and "_" not in word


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
        line = re.sub(r"(?<=[\d.])d(?=[-+]?\d)", "e", line.lower())
        for spelling, usual in _SPELLINGS.items():
            line = line.replace(spelling, usual)
    return line


def _cells(line: str, delimiter: str | None) -> list[str]:
    return _respelled(line, delimiter).split(delimiter)


class _Form(NamedTuple):
    delimiter: str | None
    width: int
    #: Columns of words, such as the name of a run or a phase.
    words: tuple[int, ...]

    @classmethod
    def of(cls, line: str, decimal_comma: bool) -> Self:
        # Quoted cells and time stamps may hold anything.
        bare = re.sub(r'"[^"]*"|\d \d+:\d+', "0", line.partition(" # ")[0]) if "," in line else line
        # Where spaces part the numbers, a comma is a decimal one.
        commas = "" if decimal_comma or re.search(r"\d\s+[-+−]?\d", bare) else ","
        delimiter = next((mark for mark in ";|" + commas if mark in bare), None)
        cells = _cells(line, delimiter)
        numbers = {cell for cell in set(cells) if _is_number(cell)}
        words = (column for column, cell in enumerate(cells) if cell not in numbers and cell.strip())
        return cls(delimiter, len(cells), tuple(words))

    def is_row(self, line: str) -> bool:
        """Whether a line is meant as data, even if it is faulty."""
        numbers = [float(cell) for cell in _cells(line, self.delimiter) if _is_number(cell)]
        return 2 * len(numbers) > self.width - len(self.words) and not _counts_up(numbers)

    def header(self, above: list[str]) -> list[str]:
        """The nearest line that names each column, or else the very nearest."""
        found = (_fields(line.lstrip("#%!/ "), self.delimiter) for line in reversed(above) if "=" not in line)
        return max(found, key=lambda names: 0 <= self.width - len(names) <= 1, default=[])

    def parse(self, rows: list[str], lines: list[str], vocabulary: dict[str, int]) -> Iterator[Reals]:
        """Some of the lines, in batches. Words become their numbers in the `vocabulary`."""
        words: Any = dict.fromkeys(self.words, lambda word: vocabulary.setdefault(word, len(vocabulary)))
        for place in row_batches(len(rows), self.width, BATCH):
            some = rows[place]
            if "\n".join(some).encode().translate(None, _PLAIN if self.delimiter == "," else _PLAIN[1:]):
                some = [_respelled(row, self.delimiter) for row in some]
            try:
                table = np.loadtxt(some, delimiter=self.delimiter, comments=None, converters=words, ndmin=2)
            except ValueError as error:
                raise ValueError(next(self._faults(rows[place], lines), str(error))) from error
            if table.shape[1] != self.width or not np.isfinite(table).all():
                raise ValueError(next(self._faults(rows[place], lines)))
            yield table

    def _faults(self, rows: list[str], lines: list[str]) -> Iterator[str]:
        for row in rows:
            cells = [cell.strip() for cell in _cells(row, self.delimiter)]
            for column, cell in enumerate(cells):
                if column not in self.words and not (_is_number(cell) and math.isfinite(float(cell))):
                    place = f"line {lines.index(row) + 1}, column {column + 1}"
                    yield f"{place} holds {cell[:40]!r}, which is no finite number; correct it"
            if len(cells) != self.width:
                yield (
                    f"line {lines.index(row) + 1} has {len(cells)} values, but the other rows have "
                    f"{self.width}; the rows are ragged, or the file is truncated"
                )


def _form_of(rows: list[str]) -> _Form:
    # Alone on every line, 1,5 is a number.
    decimal_comma = all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows[1:] or rows)
    decimal_comma &= not re.search(r"[A-Za-z].*,|,.*[A-Za-z]", rows[0])
    later = rows[len(rows) // 2 :]
    # Every other line may be a label, so the longer of two neighbours votes.
    starts = range(0, len(later), max(1, len(later) // _VOTES))
    votes = [_Form.of(max(later[start : start + 2], key=len), decimal_comma) for start in starts]
    return max(votes, key=lambda vote: (votes.count(vote), vote.width - len(vote.words)))


def read_text(source: Source, stream: IO[bytes]) -> None:
    """Each run of rows becomes an array, in groups that are named by the lines above it."""
    lines = _lines(stream)
    if _read_small_and_bare(source, lines):
        return
    lines = list(map(_tidied, lines))
    remarks = set(filter(_REMARK.match, lines))
    rows = [line for line in lines if line and line not in remarks]
    form = _form_of(rows or [""])
    first = next(filter(form.is_row, rows), None)
    if first is None or len(form.words) == form.width:
        found = f", but lines such as {rows[len(rows) // 2][:40]!r}" if rows else ""
        raise ValueError(
            f"it holds no rows of numbers{found}; if it holds raw bytes, use numpy.fromfile and numpy.save"
        )
    above = list(filter(None, lines[: lines.index(first)]))
    # pandas calls a column with no name 0.
    if form.width == 1 and first == "0" and len(rows) > 1 and "." in rows[1]:
        lines[lines.index(first)] = ""
    if form.width > 3 and above and _is_number(above[-1]):
        remarks.update(filter(_is_number, rows))
    source.header, source.words = form.header(above), form.words
    vocabulary: dict[str, int] = {}
    for key, block in _blocks(lines, remarks.union(above), form).items():
        batches = form.parse(block, lines, vocabulary)
        source.arrays[key], source.columns[key] = narrowed_table(batches, (len(block), form.width))


def _read_small_and_bare(source: Source, lines: list[str]) -> bool:
    """If only numbers follow the opening remarks. Studying such a file takes longer than parsing it."""
    above = list(takewhile(_REMARK.match, map(_tidied, lines)))
    rows = lines[len(above) :]
    if not rows or not rows[0].strip() or sum(map(len, rows)) > 2 * BATCH:
        return False
    delimiter = "," if "," in rows[0] else None
    # Single digits are parsed much faster as what they are.
    dtype = float if b"xx" in " ".join(rows).encode().translate(_LENGTHS) else np.int8
    try:
        table = np.loadtxt(rows, dtype, comments=None, delimiter=delimiter, ndmin=2)
    except ValueError:
        return False
    # One or two columns may be strings of bits, or numbers with a decimal comma.
    if table.shape[1] < 3 or not np.isfinite(table).all():
        return False
    may_be_states = table.shape[1] <= _SHORT_ROW and table[1:].max(initial=0) >= table[0, -1]
    if _counts_up(table[0].tolist()) and not may_be_states:
        return False
    form = _Form(delimiter, table.shape[1], ())
    (key,) = _blocks([*above, rows[0]], set(above), form)
    source.header, source.arrays[key], source.columns[key] = form.header(above), compact(table), {}
    return True


def _blocks(lines: list[str], remarks: set[str], form: _Form) -> dict[Key, list[str]]:
    """The runs of rows under their titles. A title holds until another of the same kind follows."""
    titles: dict[str, str] = {}
    blocks: dict[Key, list[str]] = {}
    block = None
    for number, line in enumerate(lines, 1):
        if line and line not in remarks:
            block = block or blocks.setdefault((*titles.values(), f"line {number}"), [])
            block.append(line)
        elif re.search(r"\d", line) and len(_fields(line, form.delimiter)) < max(form.width - 1, 12):
            kind = re.sub(r"[-+\d.,\s]+", "", line)
            titles.pop(kind, None)
            titles[kind], block = line, None
    return blocks

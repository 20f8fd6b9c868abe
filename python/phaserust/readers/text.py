"""Tables of numbers in text. NumPy parses them; this file says which lines are the table."""

import csv
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, Self

import numpy as np
from charset_normalizer import from_bytes

from .._base.checks import Array, Reals, row_batches
from .sources import Source

_PADDING = " \t,;|[]\ufeff\xa0\x1a"
# Rows of only these need no respelling. The comma counts only where it parts the columns.
_PLAIN = b",0123456789+-.eE \t\n;|"
_SPELLINGS = {"−": "-", "true": "1", "false": "0"}
# A spreadsheet's #N/A or #DIV/0! is a faulty number.
_COMMENT = re.compile(r'(?!#N/A|#[A-Z/0]+[!?])("?#|%|!|//|```|[-=_*|: +]{3,}$)')
# Such as "T = 1.5" or "beta: 0.4, sweep: 100", but no row that starts with a label.
_LABEL_LINE = re.compile(
    r"[^\W\d][^=:,;]{0,30}[=:]\s*[-+−]?\.?\d(?!.*([\s,;]+[-+−]?[\d.]+){3})|[^\W\d]+\s+[-+]?[\d.]+$"
)
# A configuration with no separators, which would otherwise be one large number.
_BITS = re.compile(r"[01]{9,}")
# So many rows, spread over the table, vote on its form, so that a faulty one is the one that gets named.
_VOTES = 3


class _Line(NamedTuple):
    number: int
    text: str


def _lines(stream: IO[bytes]) -> list[_Line]:
    decoded = from_bytes(stream.read(), cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise ValueError(
            "it is neither text nor a known format; for raw bytes, use numpy.fromfile and numpy.save"
        )
    content = str(decoded)
    del decoded
    lines = (_Line(number, line.strip(_PADDING)) for number, line in enumerate(content.splitlines(), 1))
    filled = (line for line in lines if line.text.strip(_PADDING + '"'))
    return [
        line._replace(text=" ".join(line.text)) if _BITS.fullmatch(line.text) else line for line in filled
    ]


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
        cells = _respelled(line, delimiter).split(delimiter)
        numbers = {cell for cell in set(cells) if _is_number(cell)}
        words = (column for column, cell in enumerate(cells) if cell not in numbers and cell.strip())
        return cls(delimiter, len(cells), tuple(words))

    def is_row(self, line: str) -> bool:
        """Whether a line is meant as data, even if it is faulty. A header may number the columns."""
        numbers = [
            float(cell) for cell in _respelled(line, self.delimiter).split(self.delimiter) if _is_number(cell)
        ]
        counts = (
            len(numbers) > 3
            and numbers[0] in (0, 1)
            and numbers == [numbers[0] + k for k in range(len(numbers))]
        )
        return 2 * len(numbers) > self.width - len(self.words) and not counts

    def parse(self, rows: list[_Line], vocabulary: dict[str, int]) -> Reals:
        """Words become their numbers in the `vocabulary`."""
        converters: Any = dict.fromkeys(self.words, lambda word: vocabulary.setdefault(word, len(vocabulary)))
        lines = [row.text for row in rows]
        if "\n".join(lines).encode().translate(None, _PLAIN if self.delimiter == "," else _PLAIN[1:]):
            lines = [_respelled(line, self.delimiter) for line in lines]
        try:
            table = np.loadtxt(
                lines, delimiter=self.delimiter, comments=None, converters=converters or None, ndmin=2
            )
        except ValueError as error:
            raise ValueError(next(self._faults(rows), str(error))) from error
        if table.shape[1] != self.width or not np.isfinite(table).all():
            raise ValueError(next(self._faults(rows)))
        return table

    def _faults(self, rows: list[_Line]) -> Iterator[str]:
        for number, line in rows:
            cells = [cell.strip() for cell in _respelled(line, self.delimiter).split(self.delimiter)]
            for column, cell in enumerate(cells):
                if column not in self.words and not (_is_number(cell) and np.isfinite(float(cell))):
                    place = f"line {number}, column {column + 1}"
                    yield f"{place} holds {cell[:40]!r}, which is no finite number; correct it"
            if len(cells) != self.width:
                yield (
                    f"line {number} has {len(cells)} values, but the other rows have {self.width}; "
                    "the rows are ragged, or the file is truncated"
                )


def _form_of(rows: list[str]) -> _Form:
    # Alone on every line, 1,5 is a number.
    decimal_comma = all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows[1:] or rows)
    decimal_comma &= not re.search(r"[A-Za-z].*,|,.*[A-Za-z]", rows[0])
    later = rows[len(rows) // 2 :]
    # Every other line may be a label, so the longer of two neighbours votes.
    starts = range(0, len(later), max(1, len(later) // _VOTES))
    votes = [_Form.of(max(later[start : start + 2], key=len), decimal_comma) for start in starts]
    form = max(votes, key=lambda vote: (votes.count(vote), vote.width - len(vote.words)))
    if len(form.words) == form.width:
        raise ValueError(f"it holds no rows of numbers, but lines such as {later[0][:40]!r}")
    return form


def read_text(source: Source, stream: IO[bytes]) -> None:
    """Each run of rows becomes an array, in groups that are named by the lines above it."""
    lines = _lines(stream)
    remarks = {line.number for line in lines if _COMMENT.match(line.text) or _LABEL_LINE.match(line.text)}
    others = [line for line in lines if line.number not in remarks]
    form = _form_of([line.text for line in others]) if others else None
    first = next((line for line in others if form and form.is_row(line.text)), None)
    if form is None or first is None:
        raise ValueError("it holds no rows of numbers")
    above = [line.text for line in lines[: lines.index(first)]]
    # pandas calls a column with no name 0.
    if form.width == 1 and first.text == "0" and len(others) > 1 and "." in others[1].text:
        remarks.add(first.number)
    headers = (_fields(line.lstrip("#%!/ "), form.delimiter) for line in reversed(above) if "=" not in line)
    source.header = max(headers, key=lambda names: 0 <= form.width - len(names) <= 1, default=[])
    has_bare_labels = form.width > 3 and bool(above) and _is_number(above[-1])

    titles: dict[str, str] = {}
    blocks: dict[tuple[str, ...], list[_Line]] = {}
    key: tuple[str, ...] = ()
    for line in lines:
        is_bare_label = has_bare_labels and _is_number(line.text)
        if is_bare_label or line.number in remarks or line.number < first.number or line.text in above:
            # A title holds until another of the same kind follows.
            if re.search(r"\d", line.text) and len(_fields(line.text, form.delimiter)) < max(
                form.width - 1, 12
            ):
                kind = re.sub(r"[-+\d.,\s]+", "", line.text)
                titles, key = {k: v for k, v in titles.items() if k != kind} | {kind: line.text}, ()
        else:
            key = key or (*titles.values(), f"line {line.number}")
            blocks.setdefault(key, []).append(line)
    vocabulary: dict[str, int] = {}
    for key, rows in blocks.items():
        source.arrays[key], source.columns[key] = _table(form, rows, vocabulary)
    source.words = form.words


def _table(form: _Form, rows: list[_Line], vocabulary: dict[str, int]) -> tuple[Array, dict[int, Array]]:
    """In bytes if only a few columns need more, and then those columns in full."""
    batches = (form.parse(rows[batch], vocabulary) for batch in row_batches(len(rows), form.width, 2**17))
    if len(rows) * form.width <= 2**17:
        return next(batches), {}
    table: Array = np.empty((len(rows), form.width), np.int8)
    columns: dict[int, Array] = {}
    start = 0
    for batch in batches:
        place = slice(start, start := start + len(batch))
        with np.errstate(invalid="ignore"):
            table[place] = batch
        wide = np.flatnonzero((table[place] != batch).any(axis=0)).tolist()
        if 2 * len(wide) > form.width:
            table = table.astype(np.float64)
            table[place], wide = batch, []
        for column in {*wide, *columns}:
            if column not in columns:
                columns[column] = table[:, column].astype(np.float64)
            columns[column][place] = batch[:, column]
    return table, columns

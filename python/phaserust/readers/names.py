"""The names under which people store things, and the numbers that they put into names."""

import re
from functools import cache, lru_cache

SPIN_NAMES = frozenset(
    ["x", "data", "spin", "spins", "angles", "theta", "phi", "states", "samples", "snapshots"]
    + [name + ending for name in ("conf", "config", "configuration") for ending in ("", "s")]
)
TEMPERATURE_NAMES = frozenset(["temperature", "temperatures", "t", "temp", "temps", "ts", "kt", "kbt"])
BETA_NAMES = frozenset(["beta", "betas", "β", "inversetemperature", "inversetemperatures", "invtemp", "invt"])
CHAIN_NAMES = frozenset(["chain", "run", "chains", "runs", "chainid", "runid"])
LABEL_NAMES = TEMPERATURE_NAMES | BETA_NAMES | CHAIN_NAMES

#: A T that starts a word, or ends one as in configT2.5; but not that of nT5 or dT0.1.
_TEMPERATURE = r"(?<![A-Za-z])(?:T|(?i:temperature|temp|kt))|(?<=[a-z]{3})T"
_BETA = re.compile(r"(?<![A-Za-z])(?:beta|β|inv(?:erse)?[_\- ]?t(?:emperature|emp)?)", re.IGNORECASE)
_TIME_STAMP = re.compile(r"\d{4}-?\d\d-?\d\d[_ ]?T\d\d[\d:\-]*(?![.\d])")
_NUMBER = r"\d+(?:[.,p]\d+)?(?:[eEdD][-+]?\d{1,2}(?!\d))?"
_AS_PYTHON = str.maketrans(",pdD", "..ee")
_REST_OF_RANGE = re.compile(r"\s*(-|–|:|to|,\s)_?\s*\d+[.,p]\d|[_ ]?to[_ ]?\d|\s*(\.\.|…)")
_DASHED_WORDS = re.compile(r"-[A-Za-z]|[A-Za-z]-\d")


@lru_cache(maxsize=2**12)
def plain(name: str) -> str:
    """A name without its case, units and punctuation: "T/J" and "T (K)" are both "t"."""
    return re.sub(r"[\s_\-]|\s*[(\[/].*", "", name).lower()


@lru_cache(maxsize=2**12)
def family(name: str) -> str:
    """A name without its numbers, which configs_1 and configs_2 share."""
    return plain(re.sub(rf"[-+]?{_NUMBER}", "", name))


def word(name: str) -> str:
    """A pattern for any name. One letter keeps its case, since h and H may differ."""
    return rf"(?<![A-Za-z])(?{'i' if len(name) > 1 else ''}:{re.escape(name)})"


@cache
def _labelled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})([_=: ]*)([-+−]?)({_NUMBER})")


def number_in(name: str, pattern: str, signed: bool = False) -> float | None:
    """The number after a word, as in conf_T_2.25.txt or h=-0.4. A range such as T1.5-3.5 is none."""
    name, values = _TIME_STAMP.sub("", name), set()
    for found in _labelled(pattern).finditer(name):
        joint, sign, digits = found.groups()
        rest = name[found.end() :]
        if _REST_OF_RANGE.match(rest):
            continue
        if digits.isdigit() and (re.match(r"[_-]\d", rest) or re.match(r"0\d", digits)):
            raise ValueError(f"in its name, {found[0] + rest[:2]!r} may be a decimal, a range or a counter")
        # In L-16-h-0.5, dashes only join the words.
        if signed and sign == "-" and not joint and _DASHED_WORDS.search(name.replace(found[0], "")):
            raise ValueError(f"in its name, the dash of {found[0]!r} may be a minus or a separator")
        value = float(digits.translate(_AS_PYTHON))
        values.add(-value if signed and sign in ("-", "−") else value)
    if len(values) > 1:
        raise ValueError(f"its name {name!r} gives the values {sorted(values)} for one label")
    return values.pop() if values else None


@lru_cache(maxsize=2**12)
def temperature_in(name: str) -> tuple[float | None, bool]:
    """The number, and whether it is 1/T."""
    name = _BETA.sub("beta", name)
    value = number_in(name, _TEMPERATURE)
    return (number_in(name, word("beta")), True) if value is None else (value, False)


def chain_in(name: str) -> int | None:
    found = re.search(r"(?<![a-z])(?:chain|run)[_=\- ]*(\d+)", name.lower())
    return int(found[1]) if found else None

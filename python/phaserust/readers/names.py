"""The names under which people store things, and the numbers that they put into names."""

import re
from collections.abc import Iterable

SPIN_NAMES = (
    "x",
    "configurations",
    "configs",
    "spins",
    "angles",
    "configuration",
    "config",
    "confs",
    "conf",
    "spin",
    "samples",
    "states",
    "snapshots",
    "theta",
    "phi",
    "data",
)
TEMPERATURE_NAMES = ("temperature", "temperatures", "t", "temp", "temps", "ts", "kt", "kbt")
BETA_NAMES = ("beta", "betas", "β")
CHAIN_NAMES = ("chain", "run", "chains", "runs", "chainid", "runid")
LABEL_NAMES = (*TEMPERATURE_NAMES, *BETA_NAMES, *CHAIN_NAMES)

_NUMBER = r"(\d+(?:[.,p]\d+)?(?:[eE][-+]?\d+)?)"
# A T that starts a word, or ends one as in configT2.5; but not that of nT5 or dT0.1.
_TEMPERATURE = r"(?:(?<![A-Za-z])(?:T|(?i:temperature|temp|kt))|(?<=[a-z]{3})T)"


def plain(name: str) -> str:
    """A name without its case, units and punctuation: "T/J" and "T (K)" are both "t"."""
    return re.sub(r"[\s_\-]|\s*[(\[/].*", "", name).lower()


def first_named(names: Iterable[str], usual: Iterable[str]) -> str | None:
    # Capitals sort first, so T wins over a time t.
    by_plain = {plain(name): name for name in sorted(names, reverse=True)}
    return next((by_plain[name] for name in usual if name in by_plain), None)


def temperature_in(name: str) -> float | None:
    """As in conf_T_2.25.txt or beta=0.4. A range such as T1.5-3.5 is none."""
    found = re.search(rf"(?:{_TEMPERATURE}|(?<![A-Za-z])((?i:beta)))[_=\- ]*{_NUMBER}", name)
    if found is None:
        return None
    whole, rest = found[2].isdigit(), name[found.end() :]
    if re.match(r"(-|_?to_?)\d+[.,p]\d|_?to_?\d", rest):
        return None
    if whole and re.match(r"[_-]\d", rest):
        raise ValueError(
            f"in its name, {found[0] + rest[:2]!r} may be a decimal, a range or a counter; "
            "write the temperature with a point, or give the option temperature"
        )
    value = float(re.sub("[,p]", ".", found[2]))
    return value if not found[1] else 1 / value if value else float("inf")


def chain_in(name: str) -> int | None:
    found = re.search(r"(?<![a-z])(?:chain|run)[_=\- ]*(\d+)", name.lower())
    return int(found[1]) if found else None

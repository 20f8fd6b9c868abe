"""The outcome of a test."""

from typing import NamedTuple


class Finding(NamedTuple):
    """Yes (True), no (False) or undecided (None), with the evidence in words and numbers."""

    answer: bool | None
    evidence: str

"""Finds the temperature and the chain of each sample."""

import numpy as np

from .._base.checks import Array, Reals
from .columns import is_steady
from .names import BETA_NAMES, CHAIN_NAMES, TEMPERATURE_NAMES, chain_in, first_named, temperature_in
from .parts import Part, listed


def temperature_of(part: Part) -> Array | None:
    """From a named array or column, the name of the group, file or folder, or a column with no name."""
    # A small t may as well be a time, so it counts only as a column with no name does.
    if name := first_named(part.named.keys() - {"t"}, TEMPERATURE_NAMES):
        return part.named[name]
    if name := first_named(part.named, BETA_NAMES):
        return inverse(part.named[name])
    # Row numbers and phase labels may stand beside the temperature.
    spare = part.unnamed | {name: values.ravel() for name, values in part.named.items() if name == "t"}
    columns = [values for values in spare.values() if values.min() >= 0 and not _counts(values)]
    columns = [values for values in columns if values.min() > 0] or columns
    columns = [values for values in columns if (values % 1).any()] or columns
    path = part.source.path.absolute()
    for text in (part.source.group, path.name, path.parent.name):
        if (stated := temperature_in(text)) is not None:
            if any(
                is_steady(values) and (values % 1).any() and np.ptp(values) > 0.25 * stated
                for values in columns
                if len(values) > 20
            ):
                raise ValueError(
                    f"its name gives T = {stated:g}, but one of {listed(spare)} looks like temperatures too; "
                    "choose with the option temperature"
                )
            return np.array(stated)
    if len(columns) > 1:
        raise ValueError(
            f"it is unclear which of {listed(spare)} is the temperature; name it with the option temperature"
        )
    return columns[0] if columns else None


def _counts(values: Array) -> bool:
    """Whether they are whole numbers that rise from row to row, as row numbers and times do."""
    return len(values) > 1 and not (values % 1).any() and bool((np.diff(values) > 0).all())


def missing_temperatures(part: Part) -> ValueError:
    others = f" (it also has {listed(part.named)})" if part.named else ""
    return ValueError(
        f"no temperatures were found in it or in its name{others}; "
        "give the option temperature as the name of an array "
        "or column, a second file, or a grid of values for equal blocks of rows"
    )


def inverse(beta: Array) -> Reals:
    with np.errstate(divide="ignore"):
        return np.asarray(1 / beta.astype(np.float64))


def chain_of(part: Part) -> Array | None:
    if name := first_named(part.named, CHAIN_NAMES):
        return part.named[name]
    number = chain_in(f"{part.source.group} {part.source.path.name}")
    return None if number is None else np.array(number)


def spread_over(values: Array, leading: tuple[int, ...], what: str) -> Array:
    """One label for each sample, from one for each step along an axis, or for each of equal,
    consecutive blocks.
    """
    count, values = int(np.prod(leading)), np.squeeze(values)
    if values.shape == leading[::-1] != leading:
        values = values.T
    if values.ndim == 1 and values.size in leading:
        axis = leading.index(values.size)
        return np.broadcast_to(values.reshape(-1, *[1] * (len(leading) - 1 - axis)), leading).ravel()
    if values.size == 0 or count % values.size:
        raise ValueError(
            f"its {values.size:,} {what} do not divide its {count:,} configurations into equal blocks"
        )
    return np.repeat(values.reshape(-1), count // values.size)


def check_temperatures(values: Array) -> None:
    if values.dtype.kind not in "biuf":
        raise ValueError(f"its temperatures are not numbers, but such as {values[0]!r}")
    if not (valid := np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            f"the temperature of configuration {valid.argmin()} is {values[valid.argmin()]}, "
            "but must be finite and not negative"
        )
    if values.dtype.kind == "b" or np.array_equal(np.unique(values), [0, 1]):
        raise ValueError(
            "its temperatures are all 0 or 1, so they are phase labels; "
            "a scan needs the temperatures themselves"
        )

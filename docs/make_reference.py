"""Writes reference.md from the docstrings of the public names."""

import inspect
import re
from pathlib import Path

import phaserust as pr

PAGE = Path(__file__).with_name("reference.md")
# Members that the package's modules share with each other, and that may change.
INTERNAL = {
    *(
        "aligned",
        "angles",
        "convert",
        "observe",
        "random_pair",
        "signed_scale",
        "vectors",
        "vorticity",
        "is_hard_to_mix",
    ),
    *(
        "bond_crossings",
        "check",
        "encoding_of",
        "fit_rows",
        "from_valid",
        "groups",
        "hold_out",
        "potential",
        "rows_by_temperature",
    ),
}


def public_names():
    """(name, object) for every public class and function."""
    modules = [pr, *(item for name in pr.__all__ if inspect.ismodule(item := getattr(pr, name)))]
    for module in modules:
        for name in sorted(module.__all__, key=str.lower):
            if callable(item := getattr(module, name)):
                yield f"{module.__name__}.{name}", item


def signature(item):
    """Without annotations: the docstrings give the types in words."""
    found = inspect.signature(item)
    parameters = [
        one.replace(annotation=one.empty) for one in found.parameters.values() if one.name != "self"
    ]
    return found.replace(parameters=parameters, return_annotation=found.empty)


def markdown(docstring):
    text, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.cleandoc(docstring))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            text += f"\n\n```pycon\n{body}\n```"
            continue
        text += f"\n\n{title}:\n"
        for entry in re.split(r"\n(?=\S)", body):
            head, _, meaning = entry.partition("\n")
            name, _, kind = head.partition(" : ")
            text += (
                f"\n- `{name}`" + f" ({kind})" * bool(kind) + f": {' '.join(meaning.split())}" * bool(meaning)
            )
    return text


def members(kind):
    """The documented members of a class, with those from bases that have no entry of their own."""
    listed, found = {item for _, item in public_names()}, {}
    for base in kind.__mro__:
        if base is not kind and (base in listed or not base.__module__.startswith("phaserust")):
            break
        found = vars(base) | found
    for name, member in sorted(found.items()):
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(kind, name, None)
        public = not name.startswith("_") and name not in INTERNAL and inspect.isroutine(function)
        if public and function.__doc__ and "phaserust" in (function.__module__ or ""):
            call = str(signature(function)) if callable(getattr(kind, name)) else ""
            summary = inspect.cleandoc(function.__doc__).partition("\n\n")[0]
            yield f"- `{name}{call}`: {' '.join(summary.split())}"


def page():
    parts = ["# Reference", "`make reference` writes this page from the docstrings."]
    for name, item in public_names():
        call = "" if inspect.isclass(item) and issubclass(item, Exception) else signature(item)
        parts += [f"## {name}", f"`{name.rpartition('.')[2]}{call}`", markdown(item.__doc__)]
        if inspect.isclass(item) and (lines := list(members(item))):
            parts.append("Members:\n\n" + "\n".join(lines))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

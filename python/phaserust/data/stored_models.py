"""A model, or the spins and lattice of snapshots, as attributes and arrays of a file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..models import MODELS, Hamiltonian, Lattice, Model, Space
from ..models.spins import Angles, Directions, Labels, Numbers, RealValues, UnitVectors

_SPINS: dict[str, Any] = {
    "discrete": Numbers,
    "labels": Labels,
    "directions": Directions,
    "angles": Angles,
    "vectors": UnitVectors,
    "real": RealValues,
}


def describe(subject: Model | Space) -> tuple[dict[str, Any], dict[str, Any]]:
    """The attributes and the arrays."""
    lattice = subject.lattice
    attributes = {
        "kind": lattice.kind,
        "cells": lattice.cells,
        "boundary": lattice.boundary,
        "shells": lattice.shells,
    }
    if isinstance(subject, Space):
        attributes["spins"] = next(name for name, kind in _SPINS.items() if type(subject.spins) is kind)
        arrays = asdict(subject.spins) | {"channels": subject.channels}  # type: ignore[call-overload]
    else:
        attributes["name"], arrays = subject.name, subject.parameters
    if terms := arrays.pop("terms", None):
        offsets = [offset for product in terms for offset in product]
        arrays |= {"couplings": list(terms.values()), "factors": list(map(len, terms)), "offsets": offsets}
    if lattice.kind == "graph" or np.ndim(arrays.get("J")):
        arrays["edges"] = lattice.edges
    return attributes, {name: value for name, value in arrays.items() if value is not None}


def rebuild(attributes: dict[str, Any], arrays: dict[str, Any]) -> Model | Space:
    edges = arrays.pop("edges", None)
    if attributes["kind"] == "graph":
        lattice = Lattice.from_edges(edges, attributes["cells"][0])
    else:
        lattice = Lattice(
            attributes["cells"], attributes["kind"], attributes["boundary"], attributes["shells"]
        )
    if "spins" in attributes:
        channels = arrays.pop("channels", None)
        fields = {name: tuple(value.tolist()) if np.ndim(value) else value for name, value in arrays.items()}
        return Space(lattice, _SPINS[attributes["spins"]](**fields), channels)
    if attributes["name"] != Hamiltonian.name:
        return MODELS[attributes["name"]](lattice, **arrays)  # type: ignore[call-arg]
    products = np.split(arrays.pop("offsets"), np.cumsum(arrays.pop("factors"))[:-1])
    terms = zip(
        (tuple(map(tuple, product.tolist())) for product in products),
        arrays.pop("couplings").tolist(),
        strict=True,
    )
    return Hamiltonian(lattice, dict(terms), **arrays)

"""`measure` with every update, against exact values and an independent Monte Carlo program."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from truth import Enumerated, assert_within

import phaserust as pr
from phaserust.models import named_model
from phaserust.sampling.updates import UPDATES, fits

NAMES = {
    "e": "energy",
    "c": "specific_heat",
    "abs_m": "magnetization",
    "m": "signed_magnetization",
    "m2": "magnetization_squared",
    "helicity": "helicity_modulus",
    "vortex_density": "vortex_density",
}


def rows_of(name):
    with (Path(__file__).parent / "data" / name).open() as file:
        return [row for row in csv.DictReader(file) if row["observable"] in NAMES]


EXACT = defaultdict(dict)
for row in rows_of("exact_values.csv"):
    lattice = pr.Lattice(
        [int(side) for side in row["shape"].split("x")],
        "triangular" if row["lattice"] == "triangular" else "hypercubic",
        row["boundary"],
    )
    extra = {"h": float(row["h"])} if row["model"] == "ising" else {"q": int(row["q"])} if row["q"] else {}
    EXACT[named_model(row["model"], lattice, J=float(row["J"]), **extra)][
        NAMES[row["observable"]], float(row["T"])
    ] = float(row["value"])


def cases():
    for model in EXACT:
        for update in ["auto", *(name for name in UPDATES if fits(model, name))]:
            sites = model.n_sites
            quick = sites <= 16 or (update == "auto" and sites <= 1100)
            if sites <= 300 or update in ("auto", "wolff", "swendsen_wang"):
                yield pytest.param(
                    model, update, id=f"{model!r}-{update}", marks=() if quick else pytest.mark.slow
                )


@pytest.mark.parametrize(("model", "update"), list(cases()))
def test_exact_values(model, update):
    values = EXACT[model]
    temperatures = sorted({temperature for _, temperature in values})
    # Alone, a local update cannot turn a cold lattice over against the field, and a cluster update cannot
    # move a cold frustrated one. `measure` refuses those, as test_sampling shows.
    if update != "auto" and (model.has_field or model.is_frustrated):
        temperatures = [
            temperature for temperature in temperatures if temperature > 0.7 * model.hot_temperature
        ]
    count = 20_000 if model.n_sites <= 100 else 2000
    schedule = ["metropolis", update] if update == "overrelaxation" else update
    stats = pr.measure(model, temperatures, count, schedule, correlations=False, seed=5, n_jobs=1)
    for (name, temperature), value in values.items():
        if temperature in temperatures and name in stats:
            index = temperatures.index(temperature)
            # An excitation that is met a few times or never leaves no trace in the error.
            rare = (
                (2000 if name == "specific_heat" else 150) / count / model.n_sites / min(temperature, 1) ** 2
            )
            assert_within(stats[name].value[index], value, stats[name].error[index], sigmas=5.5, floor=rare)


@pytest.mark.parametrize("side", sorted({int(row["L"]) for row in rows_of("xy_monte_carlo.csv")}))
def test_xy_against_another_program(side):
    rows = [row for row in rows_of("xy_monte_carlo.csv") if int(row["L"]) == side]
    temperatures = sorted({float(row["T"]) for row in rows})
    stats = pr.measure(pr.XY(side), temperatures, 60_000 // side, seed=5)
    for row in rows:
        found, index = stats[NAMES[row["observable"]]], temperatures.index(float(row["T"]))
        assert_within(
            found.value[index],
            float(row["value"]),
            np.hypot(found.error[index], float(row["stderr"])),
            floor=1e-5,
        )


@pytest.mark.parametrize(
    "update",
    [
        "auto",
        "metropolis",
        "random_metropolis",
        "heat_bath",
        "wolff",
        "swendsen_wang",
        ["heat_bath", "overrelaxation"],
    ],
    ids=str,
)
def test_the_open_heisenberg_chain(update):
    temperatures = np.array([0.3, 1.0, 3.0])
    stats = pr.measure(
        pr.Heisenberg(pr.Lattice((10,), boundary="open")), temperatures, 10_000, update, seed=0
    )
    bond = 1 / np.tanh(1 / temperatures) - temperatures
    assert_within(stats["energy"].value, -0.9 * bond, stats["energy"].error)
    assert_within(
        stats["correlation_function"].value,
        bond[:, None] ** stats.distances,
        stats["correlation_function"].error,
        floor=1e-5,
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_cold_glass_with_default_settings(seed):
    lattice = pr.Lattice(4)
    model = pr.Ising(lattice, pr.glass_couplings(lattice, seed=seed))
    exact, data = Enumerated(model, 0.5), pr.sample(model, 0.5, 20_000, seed=seed)
    stats = data.statistics()
    assert_within(
        stats["energy"].value, exact.chances @ exact.energies / 16, stats["energy"].error, floor=1e-4
    )
    assert_within(
        stats["magnetization"].value,
        exact.chances @ np.abs(exact.states.mean(axis=1)),
        stats["magnetization"].error,
    )
    squares, correlations = data.overlap() ** 2, (exact.states.T * exact.chances) @ exact.states
    assert_within(squares.mean(), (correlations**2).mean(), 2 * squares.std() / np.sqrt(len(data)))
    ladder = data.settings["ladder"]
    assert min(ladder["swap_rates"]) > 0.1
    assert ladder["round_trips"] > 0


@pytest.mark.parametrize(
    "model", [model for model in EXACT if model.q and model.q**model.n_sites < 3e5], ids=repr
)
def test_the_packages_enumeration(model):
    temperatures = sorted({temperature for _, temperature in EXACT[model]})
    found = pr.exact.enumeration(model, temperatures)
    for (name, temperature), value in EXACT[model].items():
        assert found[name][temperatures.index(temperature)] == pytest.approx(value, abs=2e-5)


def test_kaufman_and_onsager():
    for model, values in EXACT.items():
        if (
            model.name == "ising"
            and model.lattice.is_square
            and model.lattice.periodic
            and (model.J, model.h) == (1, 0)
        ):
            for (name, temperature), value in values.items():
                if name in ("energy", "specific_heat"):
                    assert pr.exact.kaufman(model.shape, temperature)[name] == pytest.approx(value, abs=1e-7)
    temperatures = 1.7 * np.array([1.0, 2.0, 2.6, 5.0])
    infinite, large = pr.exact.onsager(temperatures, J=1.7), pr.exact.kaufman(256, temperatures, J=1.7)
    for name in large:
        assert infinite[name] == pytest.approx(large[name], abs=1e-6)
    assert pr.exact.onsager([500, 1e6])["energy"] == pytest.approx([-2 / 500, -2e-6], rel=1e-4)
    assert infinite["magnetization"] == pytest.approx([0.999276, 0.911319, 0, 0], abs=1e-6)

"""Seconds for one step of one chain in other packages, on one thread. None where a package lacks it."""

import contextlib
import functools
import math
import os
import tempfile

import mcising
import numpy as np
import peapods
import spinmc
from timing import elapsed, per_step


def mcising_chain(model, update, seed=1):
    lattice = model.lattice
    kind = (
        {1: "chain", 2: "square", 3: "cubic"}[len(lattice.cells)]
        if lattice.kind == "hypercubic"
        else lattice.kind
    )
    return mcising.IsingSimulation(lattice.cells[0], model.J, 0, 0, model.h, seed, update, kind)


def mcising_step(model, update, temperature, start):
    if model.name != "ising" or np.ndim(model.J) or update not in ("metropolis", "wolff", "swendsen_wang"):
        return None
    chain = mcising_chain(model, update)
    chain.set_spins(start.reshape(np.shape(chain.get_spins())))
    return per_step(lambda steps: chain.sweep(steps, temperature=temperature))


def peapods_step(model, update, temperature, start):
    modes = {
        "metropolis": {},
        "heat_bath": {"sweep_mode": "gibbs"},
        "swendsen_wang": {"cluster_update_interval": 1},
    }
    if model.name != "ising" or update not in modes or model.lattice.kind != "hypercubic":
        return None
    bonds = "ferro" if np.ndim(model.J) == 0 else "bimodal" if np.ptp(np.abs(model.J)) == 0 else "gaussian"
    chain = peapods.Ising(model.lattice.cells, bonds, temperatures=np.array([temperature]))
    with silenced():
        times = [
            per_step(lambda steps, mode=mode: chain.sample(steps, sequential=True, warmup_ratio=0.99, **mode))
            for mode in [modes[update]] + [{}] * (update == "swendsen_wang")
        ]
    # Its cluster update comes only on top of a Metropolis sweep.
    return times[0] - sum(times[1:])


def spinmc_step(model, update, temperature, start):
    lattice = model.lattice
    if (
        model.name not in ("xy", "heisenberg")
        or update not in ("metropolis", "wolff")
        or lattice.kind != "hypercubic"
    ):
        return None

    def run(steps):
        axes = len(lattice.cells)
        job = spinmc.Spinmc().set_grid((*lattice.cells, 1, 1)[:3], 1, [1.0], (lattice.periodic,) * 3)
        job.set_simulation("x", model.name, settle + steps, 1, update, 1, [temperature])
        job.params_dict["simulation"]["boltzmann_constant"] = 1.0
        job.add_exchange(
            1.0, 0, 0, [(sign * np.eye(3, dtype=int)[a]).tolist() for a in range(axes) for sign in (1, -1)]
        )
        job.set_output(f"{folder}/result.txt", group=[[0]]).run()

    # It writes into the working folder, whatever path it is given.
    # Every call starts afresh, so the time to set up and to settle is measured and taken off.
    settle = 0 if update == "metropolis" else 60 if lattice.n_sites > 1e5 else 500
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), silenced():
        overhead = elapsed(lambda: run(0), 2)
        return per_step(run, least=max(0.3, overhead), overhead=overhead)


@functools.cache
def fastest(model, update, temperature):
    """The name of the fastest package that has this update, and a function that times it."""
    # Only mcising can start from a given state; its cluster sizes are then those of equilibrium.
    steps = {"mcising": mcising_step, "peapods": peapods_step, "spinmc": spinmc_step}
    start = settled(model, temperature)
    times = {name: step(model, update, temperature, start) or math.inf for name, step in steps.items()}
    name = min(times, key=times.get)
    return name, functools.partial(steps[name], model, update, temperature, start)


@functools.cache
def settled(model, temperature):
    import phaserust as pr

    chain = pr.Chains(model, temperature, start="ordered", seed=0)
    chain.advance(60 if model.n_sites > 1e5 else 400, ["wolff", "metropolis"])
    return chain.configurations[0]


@contextlib.contextmanager
def silenced():
    """Compiled code prints its progress past `sys.stdout`."""
    saved = [os.dup(stream) for stream in (1, 2)]
    with tempfile.TemporaryFile() as sink:
        for stream in (1, 2):
            os.dup2(sink.fileno(), stream)
        try:
            yield
        finally:
            for stream, copy in zip((1, 2), saved, strict=True):
                os.dup2(copy, stream)
                os.close(copy)

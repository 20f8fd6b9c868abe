"""One step of `Chains`, for each site of each chain, beside the fastest package that has the update."""

import numpy as np
from peers import fastest, settled
from timing import Row, per_step

import phaserust as pr

ISING, XY, CUBIC = 2.269, 0.893, 4.5115


def row(label, model, update, temperature, chains, peer_model=None):
    # No peer visits sites at random, so that is timed against their cheaper, fixed order.
    peer, time_peer = fastest(peer_model or model, update.removeprefix("random_"), temperature)
    ours = pr.Chains(model, temperature, chains, start=settled(model, temperature), seed=1, n_jobs=1)
    ours.advance(4, update)
    # Taking turns, and the best of each, keeps a busy spell of the machine out of the ratio.
    turns = [
        (per_step(lambda steps: ours.advance(steps, update), 0.1) / chains, time_peer()) for _ in range(3)
    ]
    step, theirs = np.min(turns, axis=0)
    sites = model.n_sites
    work = f"{label}, {update}, {chains:,} {'chains' if chains > 1 else 'chain'}"
    return Row(work, peer, step / sites, theirs / sites)


def headline():
    for size in (32, 128):
        yield row(f"Ising L = {size}", pr.Ising(size), "metropolis", ISING, 512)
    yield row("Ising L = 32", pr.Ising(32), "wolff", ISING, 512)
    yield row("Ising L = 1024", pr.Ising(1024), "metropolis", ISING, 1)
    for size in (32, 128):
        yield row(f"Ising L = {size}", pr.Ising(size), "wolff", ISING, 1)
    for update in ("metropolis", "wolff"):
        yield row("XY L = 32", pr.XY(32), update, XY, 512)


def variety():
    yield row("Ising L = 7, T = 1.8", pr.Ising(7), "metropolis", 1.8, 1)
    yield row("Ising L = 333, T = 3.2", pr.Ising(333), "wolff", 3.2, 1)
    square = pr.Lattice(32)
    normal = np.random.default_rng(0).normal(size=len(square.edges))
    cases = [
        (
            "Ising L = 32",
            pr.Ising(32),
            ISING,
            ["metropolis", "random_metropolis", "heat_bath", "swendsen_wang"],
        ),
        ("Ising L = 32, T = 3.5", pr.Ising(32), 3.5, ["wolff", "swendsen_wang"]),
        ("Ising L = 32, h = 0.3", pr.Ising(32, h=0.3), ISING, ["metropolis"]),
        ("Ising 12³", pr.Ising((12, 12, 12)), CUBIC, ["metropolis", "wolff"]),
        ("Triangular Ising L = 32", pr.Ising(pr.Lattice(32, "triangular")), 3.641, ["metropolis", "wolff"]),
        ("Honeycomb Ising L = 32", pr.Ising(pr.Lattice(32, "honeycomb")), 1.519, ["metropolis"]),
        ("±J glass L = 32", pr.Ising(square, pr.glass_couplings(square, seed=0)), 1.0, ["metropolis"]),
        ("Gaussian glass L = 32", pr.Ising(square, normal), 1.0, ["metropolis", "heat_bath"]),
        ("XY L = 32", pr.XY(32), XY, ["metropolis", "wolff"]),
        ("Heisenberg 12³", pr.Heisenberg((12, 12, 12)), 1.443, ["metropolis", "wolff"]),
    ]
    for label, model, temperature, updates in cases:
        for update in updates:
            for chains in (1, 512):
                yield row(label, model, update, temperature, chains)
    # No Ising peer has open boundaries, so they are timed on the periodic lattice.
    for chains in (1, 512):
        model = pr.Ising(pr.Lattice(32, boundary="open"))
        yield row("Open Ising L = 32", model, "metropolis", ISING, chains, peer_model=pr.Ising(32))


def sizes():
    for name, kind, temperature in (("Ising", pr.Ising, ISING), ("XY", pr.XY, XY)):
        for size in (6, 37, 200, 1000):
            model = kind(size)
            for update in ("metropolis", "wolff"):
                for chains in (1, 3, 70, 5000):
                    # Beyond this, more chains only repeat the same blocks.
                    if chains * size**2 <= (3e8 if (name, update) == ("Ising", "metropolis") else 1e7):
                        yield row(f"{name} L = {size}", model, update, temperature, chains)

"""Models that no other package has, beside release 0.1.0 and a scalar Numba loop for that one model."""

from baseline import timed
from scalar_loops import numba_step
from timing import Row, per_step

import phaserust as pr

ISING = pr.Hamiltonian(32, {((0, 0), (0, 1)): 1, ((0, 0), (1, 0)): 1})
#: Release 0.1.0 has J₁–J₂ only as an Ising model with two shells.
OLD_J1_J2 = "pr.Ising(lattice := pr.Lattice(32, shells=2), pr.shell_couplings(lattice, 1, {}))"


def _settled(model, temperature, chains):
    ours = pr.Chains(model, temperature, chains, start="ordered", seed=1, n_jobs=1)
    ours.advance(200, "auto")
    return ours


def _step(model, update, temperature, chains):
    ours = _settled(model, temperature, chains)
    return per_step(lambda steps: ours.advance(steps, update)) / chains / model.n_sites


def _old_step(model, update, temperature):
    setup = f"chains = pr.Chains({model}, {temperature}, 512, 'ordered', 1, 1); chains.advance(200, 'auto')"
    return timed(setup, f"per_step(lambda steps: chains.advance(steps, '{update}'))", True) / 512 / 32**2


def hamiltonians():
    steps = (_step(model, "metropolis", 2.269, 512) for model in (ISING, pr.Ising(32)))
    yield Row("Ising as a `Hamiltonian`, metropolis, 512 chains", "our `Ising`", *steps)
    cases = [
        ("J₁–J₂ at −0.7", pr.J1J2(32, -0.7), "metropolis", 1.3, OLD_J1_J2.format(-0.7)),
        ("J₁–J₂ at −1", pr.J1J2(32, -1), "metropolis", 2.08, OLD_J1_J2.format(-1)),
        ("Potts q = 3", pr.Potts(32, 3), "metropolis", 0.995, "pr.Potts(32, 3)"),
        ("Potts q = 3", pr.Potts(32, 3), "wolff", 0.995, "pr.Potts(32, 3)"),
        ("Baxter–Wu", pr.BaxterWu(33), "metropolis", 2.269, None),
        ("Gauge theory 8³", pr.GaugeIsing((8, 8, 8)), "metropolis", 1.313, None),
        ("Blume–Capel", pr.BlumeCapel(32, D=0.5), "metropolis", 1.57, None),
    ]
    for label, model, update, temperature, old in cases:
        loop = (
            numba_step(model, update, temperature, _settled(model, temperature, 1).configurations[0])
            / model.n_sites
        )
        many = ("0.1.0", _old_step(old, update, temperature)) if old else ("Numba", loop)
        yield Row(f"{label}, {update}, 512 chains", many[0], _step(model, update, temperature, 512), many[1])
        yield Row(f"{label}, {update}, 1 chain", "Numba", _step(model, update, temperature, 1), loop)

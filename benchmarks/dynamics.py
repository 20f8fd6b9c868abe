"""Langevin dynamics of 1,000 runs, beside blackjax's MALA in double precision, after compilation."""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from timing import Row, elapsed, per_step

import phaserust as pr

RUNS = 1000


def _blackjax_step(energy, shape, temperature, steps):
    jax.config.update("jax_enable_x64", True)
    mala = blackjax.mala(lambda x: -energy(x) / temperature, 0.01 * temperature)

    @jax.jit
    @jax.vmap
    def run(key, start):
        return jax.lax.scan(
            lambda state, key: (mala.step(key, state)[0], None),
            mala.init(start),
            jax.random.split(key, steps),
        )[0].position

    keys, start = jax.random.split(jax.random.key(0), RUNS), jnp.zeros((RUNS, *shape))
    return elapsed(lambda: run(keys, start).block_until_ready()) / steps


def _large_lattice():
    def cost(side, runs, steps):
        options = {"gamma": 10, "steps": steps, "every": steps, "n_runs": runs, "start": "ordered"}
        seconds = elapsed(lambda: pr.langevin.simulate(pr.XY(side), 0.5, seed=0, n_jobs=1, **options), 2)
        return seconds / (steps * runs * side**2)

    work = "XY 200×200, duplicate force at γ = 10, one run from an ordered start, with its sub-steps"
    return Row(work, "our eight runs at 10×10", cost(200, 1, 1000), cost(10, 8, 1000))


def dynamics():
    yield _large_lattice()

    def rotors(x):
        return -(jnp.cos(x - jnp.roll(x, 1, 0)) + jnp.cos(x - jnp.roll(x, 1, 1))).sum()

    cases = [
        ("Double well", pr.langevin.DoubleWell(), lambda x: x**4 / 4 - x**2 / 2, 1.0, 5000),
        ("XY 10×10", pr.XY(10), rotors, 0.5, 100),
    ]
    for name, energy, formula, temperature, length in cases:

        def ours(energy=energy, temperature=temperature, **options):
            return per_step(
                lambda steps: pr.langevin.simulate(
                    energy, temperature, steps=steps, n_runs=RUNS, every=steps, seed=0, n_jobs=1, **options
                )
            )

        size = RUNS * np.prod(energy.shape)
        theirs, mala = (
            _blackjax_step(formula, energy.shape, temperature, length) / size,
            ours(substeps=1) / size,
        )
        yield Row(f"{name}, MALA", "blackjax", mala, theirs)
        yield Row(f"{name}, MALA with the default pilot and sub-steps", "blackjax", ours() / size, theirs)
        yield Row(
            f"{name}, duplicate force, for each replica",
            "our MALA",
            ours(gamma=10, substeps=1) / size / 2,
            mala,
        )

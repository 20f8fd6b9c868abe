"""What a transition temperature costs, and reweighting against pymbar.

Run it with any version of phaserust on the path. The merit of two versions can then be compared.
"""

import argparse
import logging
import time

import numpy as np
from timing import Row, elapsed

import phaserust as pr

#: The model, and the sizes that version 0.1.0 was tuned for.
CASES = {
    "Square Ising": (pr.Ising, (16, 32, 64)),
    "Cubic Ising": (lambda size: pr.Ising((size,) * 3), (8, 12, 16)),
    "Three-state Potts": (lambda size: pr.Potts(size, 3), (16, 32, 64)),
    "Square XY": (pr.XY, (16, 32, 64)),
}


def merit(make, sizes, seeds):
    """The mean processor time, the root mean square of the stated error, and 1/(error² × time)."""
    start = time.process_time()
    errors = [pr.locate_transition(make, *sizes, seed=seed, n_jobs=1).error for seed in seeds]
    seconds, error = (time.process_time() - start) / len(seeds), np.sqrt(np.mean(np.square(errors)))
    return seconds, error, 1 / (error**2 * seconds)


def reweighting():
    """The energy and its error at 50 temperatures, from 12 × 2,000 samples."""
    logging.disable(logging.WARNING)
    import pymbar

    data = pr.sample(pr.Ising(16), np.linspace(2.0, 2.6, 12), 2000, seed=0)
    temperatures, sites = np.linspace(2.0, 2.6, 50), data.model.n_sites

    def bootstrap():
        energy = data.observable("energy")
        reduced = np.outer(sites / data.temperatures, energy)
        oracle = pymbar.MBAR(reduced, np.bincount(data.point), n_bootstraps=24)
        oracle.compute_expectations(
            energy, np.outer(sites / temperatures, energy), uncertainty_method="bootstrap"
        )

    ours = elapsed(lambda: data.reweight(temperatures))
    return Row("Reweighting with errors", "pymbar, 24 bootstraps", ours, elapsed(bootstrap, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fixed-sizes", action="store_true", help="for 0.1.0, which chooses no sizes")
    options = parser.parse_args()
    print("| Model | Seconds | Error | 1/(error² × seconds) |\n|---|--:|--:|--:|")
    for name, (make, sizes) in CASES.items():
        seconds, error, figure = merit(
            make, [sizes] if options.fixed_sizes else [], range(50, 50 + options.seeds)
        )
        print(f"| {name} | {seconds:.1f} | {error:.2g} | {figure:,.0f} |", flush=True)
    if hasattr(pr.Dataset, "reweight"):
        print(f"\n{reweighting()}")


if __name__ == "__main__":
    main()

"""Prints the table of speed ratios: ``python benchmarks/run.py [SECTION ...]``.

Everything runs through the Python interface on one thread, unless a row says otherwise. The peers
come with ``pip install ".[benchmark]"``. PHASERUST_BACKEND picks the vector instructions.
"""

import importlib
import os
import sys

SECTIONS = {
    "headline": ("updates", "Headline kernels, for each site and step"),
    "variety": ("updates", "Other models and updates, for each site and step"),
    "hamiltonians": ("hamiltonians", "Other Hamiltonians, for each site and step"),
    "sizes": ("updates", "Sizes and numbers of chains, for each site and step"),
    "data_sets": ("runs", "Whole data sets"),
    "threads": ("runs", "Two threads against one"),
    "observables": ("runs", "Observables"),
    "analyses": ("analyses", "Scans and discovery"),
    "transitions": ("transitions", "The time for an error of 0.001 in T_c, from error² × time"),
    "commands": ("analyses", "Whole commands"),
    "networks": ("learning", "Networks"),
    "dynamics": ("dynamics", "Langevin dynamics, for each coordinate and step"),
    "files": ("files", "Reading 50,000 × 1,024 spins"),
    "growth": ("files", "Ten times the paper's data, against ten times the paper's time"),
}


def main():
    # Read by the peers' thread pools when they are imported.
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1"))
    import phaserust as pr

    print(f"phaserust {pr.__version__}, back end {pr.current_backend()}")
    for name in sys.argv[1:] or SECTIONS:
        module, title = SECTIONS[name]
        print(f"\n### {title}\n\n| Work | phaserust | Peer | Its time | Ratio |\n|---|--:|---|--:|--:|")
        for row in getattr(importlib.import_module(module), name)():
            print(row, flush=True)


if __name__ == "__main__":
    main()

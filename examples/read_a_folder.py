"""Read one text matrix from each file, with the temperature in its name."""

from pathlib import Path

import numpy as np

import phaserust as pr

# These files stand in for another program's output.
made = pr.sample(pr.XY(8), [0.5, 1.0, 1.5], n_samples=20, seed=1)
Path("run").mkdir(exist_ok=True)
for index, (angles, temperature) in enumerate(zip(made.configurations, made.temperature, strict=True)):
    np.savetxt(f"run/config_T_{temperature}_n{index}.dat", angles)

print(pr.read("run", model="xy").statistics())

"""On the XY model, a network finds the specific-heat peak and not the transition."""

import numpy as np

import phaserust as pr

data = pr.sample(pr.XY(12), np.linspace(0.4, 1.8, 15), n_samples=600, seed=1)
result = pr.diagnose(data, features="vorticity", scaling=(8, 16))
print(result.verdict)
result.save_report("xy.html")

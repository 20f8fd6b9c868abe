"""Train a small network on quenched Ising samples, and look at the stripes in its weights."""

import numpy as np

import phaserust as pr
from phaserust import inspection, plots

train, test = pr.quench(pr.Ising(20), np.linspace(1, 4, 16), n_samples=1000, sweeps=150, seed=1).split()
network = pr.MLP(n_hidden=8, model=train.model, random_state=1)
network.fit(train.configurations, train.temperature > 2.269)
print(f"{network.score(test.configurations, test.temperature > 2.269):.1%} right")

plots.save(plots.weight_maps_figure(inspection.weight_maps(network)), "weights.png")
found = inspection.correctness(
    network, test.configurations, test.temperature > 2.269, "energy", "magnetization"
)
plots.save(plots.correctness(found), "correctness.png")

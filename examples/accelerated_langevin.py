"""A force that breaks detailed balance speeds up relaxation, and contrastive divergence with it."""

import numpy as np

from phaserust import langevin, plots
from phaserust.boltzmann import GaussianMachine

runs = {
    f"γ = {gamma}": langevin.simulate(langevin.DoubleWell(), gamma=gamma, start=1.0, seed=1)
    for gamma in (0, 5)
}
plots.save(plots.relaxation(runs), "relaxation.png")

X = np.random.default_rng(1).normal(-1, 1, size=(1000, 1))
for gamma in (0, 5):
    machine = GaussianMachine(gamma=gamma, learning_rate=0.1, max_iter=1000, J_init=0.7, random_state=1).fit(
        X
    )
    print(
        f"gamma = {gamma}: log-likelihood "
        f"{machine.history_['log_likelihood'][[10, -1]].round(3)} after 10 and 1,000 iterations"
    )

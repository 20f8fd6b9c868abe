"""The confusion scheme with a classifier from scikit-learn, beside a threshold on the vortex density."""

import numpy as np
from sklearn.naive_bayes import GaussianNB

import phaserust as pr

data = pr.sample(pr.XY(10), np.linspace(0.7, 1.7, 11), n_samples=400, seed=1)
curve = pr.confusion(data, GaussianNB(), features="vorticity", n_jobs=1)
thresholds = {"vortex_density": pr.threshold_curve(data, "vortex_density")}
print(curve.peak, thresholds["vortex_density"].peak)
pr.plots.save(pr.plots.confusion_curves(curve, thresholds), "confusion.png")

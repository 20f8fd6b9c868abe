"""The transition of the triangular Ising model, which is exactly 4/ln 3."""

import phaserust as pr

found = pr.locate_transition(lambda size: pr.Ising(pr.Lattice(size, "triangular")), sizes=(8, 16, 32), seed=1)
print(f"T_c = {found}, ν = {found.nu}")
pr.plots.save(found.plot(), "collapse.png")

"""Random data sets in random formats, layouts and namings read back exactly, or are refused with a cause."""

import json
from functools import cache

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat

import phaserust as pr

TRIALS = 100
MODELS = {"ising": pr.Ising, "xy": pr.XY, "potts": lambda cells: pr.Potts(cells, 3)}
#: With sides that are squares themselves, and numbers of sites that are both squares and cubes.
CELLS = [(6, 6), (8, 8), (9, 9), (10, 10), (12, 12), (16, 16), (4, 4, 4), (6, 6, 6), (8, 12)]


@cache
def pool(name, cells):
    model = MODELS[name](cells)
    grid = (model.hot_temperature * np.linspace(0.55, 1.3, 16)).round(3)
    data = pr.sample(model, grid, 81, ["wolff", "metropolis"], burn_in=200, spacing=20, seed=0)
    return grid, data.configurations.reshape(16, 81, *cells)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def write(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".mat":
        savemat(path, arrays)
    elif path.suffix == ".json":
        path.write_text(json.dumps({name: np.asarray(array).tolist() for name, array in arrays.items()}))
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)


def one_array(rng, folder, grid, blocks):
    lead = pick(rng, "samples", "temperatures first", "temperatures second")
    spins = blocks.swapaxes(0, 1) if lead == "temperatures second" else blocks
    labels = grid
    if lead == "samples":
        spins, labels = np.concatenate(blocks), pick(rng, grid, grid.repeat(blocks.shape[1]))
    if pick(rng, True, False, False):
        axes = 1 if lead == "samples" else 2
        spins = spins.transpose(*range(axes, spins.ndim), *reversed(range(axes)))
    label = pick(rng, {"T": labels}, {"Temperatures": labels}, {"beta": 1 / labels})
    path = folder / pick(rng, "run.npz", "run.mat", "run.h5", "run.json")
    write(path, {pick(rng, "X", "spins", "lattice"): spins, "steps": 1000, **label})


def one_group_each(rng, folder, grid, blocks):
    by_name = pick(rng, True, False)
    with h5py.File(folder / "run.h5", "w") as file:
        for index, (temperature, block) in enumerate(zip(grid, blocks, strict=True)):
            group = file.create_group(f"T={temperature}" if by_name else f"sim_{index}")
            group.update(configs=block, energy=rng.random(len(block)))
            group.attrs.update({} if by_name else {"temp": temperature})


def one_file_each(rng, folder, grid, blocks):
    name = pick(rng, "T_{}", "L8_temp{}_n50", "configT{}", "T={}/spins", "2026-03-04T143000_kT-{}")
    suffix = pick(rng, ".npy", ".mat", ".txt" if blocks.ndim == 3 else ".npy")
    for temperature, block in zip(grid, blocks, strict=True):
        path = folder / (name.format(temperature) + suffix)
        path.parent.mkdir(exist_ok=True)
        if suffix == ".mat":
            savemat(path, {"S": np.moveaxis(block, 0, -1)})
        else:
            (np.save if suffix == ".npy" else np.savetxt)(path, block)


def one_table(rng, folder, grid, blocks):
    rows, labels = blocks.reshape(len(grid) * blocks.shape[1], -1), grid.repeat(blocks.shape[1])
    names, delimiter = [f"s{site}" for site in range(rows.shape[1])], pick(rng, ",", ";", " ", "\t")
    table, names = pick(rng, (np.c_[labels, rows], ["T", *names]), (np.c_[rows, labels], [*names, "temp"]))
    header, ending = pick(rng, "", delimiter.join(names)), pick(rng, "\n", "\r\n")
    np.savetxt(folder / "run.csv", table, "%.8g", delimiter, ending, header, comments=pick(rng, "", "# "))


def one_file_a_sample(rng, folder, grid, blocks):
    as_images = blocks.ndim == 4 and blocks.dtype == np.int8 and pick(rng, True, False)
    for place, sample in np.ndindex(blocks.shape[:2]):
        path, spins = folder / f"T{grid[place]}_n{sample}", blocks[place, sample]
        if as_images:
            Image.fromarray(np.uint8(255) * (spins > 0)).save(f"{path}.png")
        else:
            np.savetxt(f"{path}.dat", spins.reshape(-1, spins.shape[-1]) if spins.ndim < 3 else spins.ravel())


def trial(seed, folder):
    """What came of it: "exact", or what went wrong."""
    rng = np.random.default_rng(seed)
    name, cells = pick(rng, "ising", "ising", "xy", "potts"), pick(rng, *CELLS)
    writer = pick(rng, one_array, one_array, one_group_each, one_file_each, one_table, one_file_a_sample)
    side, (grid, blocks) = cells[0], pool(name, cells)
    places = np.sort(rng.choice(16, pick(rng, 4, 9, side), replace=False))
    count = pick(rng, 4, side) if writer is one_file_a_sample else pick(rng, side, side, min(side**2, 81), 50)
    grid, blocks = grid[places], blocks[places, :count]
    written = (blocks > 0).astype(np.int8) if name == "ising" and pick(rng, True, False) else blocks
    writer(rng, folder, grid, pick(rng, written, written.reshape(len(grid), count, -1)))
    try:
        data = pr.read(folder, model=pick(rng, "auto", None, name))
    except ValueError as error:
        assert str(error).startswith(str(folder))
        return f"refused: {error}"
    order = np.argsort(data.parameters["T"], kind="stable")
    found, truth = data.configurations[order], np.concatenate(blocks)
    if name == "ising":
        found, truth = found > 0, truth > 0
    is_exact = (
        found.shape == truth.shape
        and np.allclose(found, truth, atol=1e-6)
        and np.allclose(data.parameters["T"][order], grid.repeat(count))
        and (data.lattice.kind, data.lattice.boundary) == ("hypercubic", "periodic")
    )
    return "exact" if is_exact else f"misread {name} {blocks.shape} from {writer.__name__}: {data.reading}"


def test_nothing_is_misread_and_nine_in_ten_need_no_option(tmp_path_factory):
    outcomes = [trial(seed, tmp_path_factory.mktemp("run")) for seed in range(TRIALS)]
    assert [outcome for outcome in outcomes if outcome.startswith("misread")] == []
    assert outcomes.count("exact") >= 0.9 * TRIALS


def test_a_few_ordered_samples_are_no_small_lattice(tmp_path_factory):
    for seed in (5952, 6198):
        assert "it may hold" in trial(seed, tmp_path_factory.mktemp("run"))

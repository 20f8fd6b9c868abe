"""What the spins themselves say about a reading."""

import re

import numpy as np
import pytest
from scipy.io import savemat

import phaserust as pr
from phaserust.readers import read_sizes

GRID = np.array([1.8, 2.1, 2.4, 2.8, 3.3, 4.0])
DATA = pr.sample(pr.Ising(12), GRID, 100, seed=2)
BLOCKS = DATA.configurations.reshape(6, 100, 12, 12)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(data, spins=None):
    np.savez("run.npz", X=data.configurations if spins is None else spins, T=data.temperature)
    return "run.npz"


def test_data_are_ising_only_if_they_bear_that_out():
    found = pr.read(saved(DATA))
    assert found.model == DATA.model
    assert "follow the labels" in found.reading
    assert pr.read("run.npz", None).model is pr.read("run.npz", "none").model is None
    stripes, quench = (
        pr.sample(pr.J1J2(12, -1), GRID, 100, seed=0),
        pr.quench(DATA.model, GRID, 100, sweeps=2, seed=0),
    )
    for other in (stripes, quench):
        for spins in (other.configurations, other.configurations.reshape(600, -1)):
            found = pr.read(saved(other, spins))
            assert found.model is None
            assert "do not bear out" in found.reading
            assert found.lattice == DATA.model.lattice
            assert np.array_equal(found.configurations, other.configurations)
            assert pr.read("run.npz", "ising", GRID).model == DATA.model


def test_an_open_boundary_is_found_and_a_wrong_one_is_warned_of():
    data = pr.sample(pr.Ising(pr.Lattice(12, boundary="open")), GRID, 100, seed=0)
    assert pr.read(saved(data)).model == data.model
    with pytest.warns(UserWarning, match="looks open"):
        assert pr.read("run.npz", pr.Ising(12)).model == pr.Ising(12)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_helical_boundary_is_named(transposed):
    edges = [(site, (site + step) % 144) for site in range(144) for step in (1, 12)]
    data = pr.sample(pr.Ising(pr.Lattice.from_edges(edges)), GRID, 100, seed=0)
    spins = data.configurations.reshape(-1, 12, 12)
    with pytest.raises(ValueError, match=r"looks helical.*boundary="):
        pr.read(saved(data, spins.swapaxes(1, 2) if transposed else spins))
    with pytest.warns(UserWarning, match="helical"):
        assert len(pr.read("run.npz", boundary="periodic")) == 600


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("flat", [False, True])
def test_a_triangular_lattice_is_found_with_either_diagonal(step, flat):
    data = pr.sample(pr.Ising(pr.Lattice(12, "triangular")), 1.6 * GRID, 100, seed=0)
    spins = data.configurations[:, :, ::step]
    found = pr.read(saved(data, spins.reshape(600, -1) if flat else spins))
    assert found.model == data.model
    assert np.array_equal(found.configurations, data.configurations)
    with pytest.warns(UserWarning, match="looks triangular"):
        pr.read("run.npz", lattice="square")


def test_flat_rows_of_an_oblong_in_either_order():
    data = pr.sample(pr.Ising((8, 18)), GRID, 100, seed=0)
    for spins, shape in ((data.configurations, None), (data.configurations.swapaxes(1, 2), (8, 18))):
        found = pr.read(saved(data, spins.reshape(600, -1)), shape=shape)
        assert np.array_equal(found.configurations, data.configurations)


@pytest.mark.parametrize(("count", "shape"), [(16, (16, 16, 16)), (256, (256, 256)), (100, (100, 256))])
def test_correlation_in_time_is_no_axis_of_space(count, shape):
    chains, steps = pr.Chains(pr.Ising(16), GRID, 6, seed=0), []
    for sweeps in [200] + [1] * (count - 1):
        chains.advance(sweeps, "metropolis")
        steps.append(chains.configurations.copy())
    runs = np.stack(steps, axis=1)
    for temperature, run in zip(GRID, runs, strict=True):
        np.save(f"T{temperature}.npy", run.reshape(shape))
    assert np.array_equal(pr.read(".").configurations, np.concatenate(runs))


def test_chains_are_asked_about():
    data = pr.sample(pr.Ising(pr.Lattice((50,), boundary="open")), [0.8, 1.5, 3.0], 100, seed=0)
    for field, block in zip((-0.5, 0.0, 0.5), data.configurations.reshape(3, 100, 50), strict=True):
        np.savetxt(f"N=50_g={field}_z.csv", block.T, "%d", ",")
    with pytest.raises(ValueError, match='lattice="chain" and size=50'):
        pr.read(".", parameter="g")
    found = pr.read(".", parameter="g", lattice="chain", size=50, boundary="open")
    assert (found.model, found.lattice) == (None, data.model.lattice)
    assert np.array_equal(
        found.configurations[np.argsort(found.parameters["g"], kind="stable")], data.configurations
    )


def test_a_list_of_values_is_matched_in_natural_order_and_checked():
    names = [f"conf_{number}.npy" for number in range(7, 13)]
    for name, block in zip(names, BLOCKS, strict=True):
        np.save(name, block)
    for paths in (".", names, sorted(names)):
        assert np.array_equal(pr.read(paths, temperature=GRID).configurations, DATA.configurations)
    for wrong in (GRID[::-1], GRID[[0, 4, 2, 3, 1, 5]]):
        with pytest.raises(ValueError, match=r"conf_\d+.npy: .* but its spins look like"):
            pr.read(names, temperature=wrong)


def test_labels_that_come_in_turn():
    np.save("spins.npy", BLOCKS.swapaxes(0, 1).reshape(600, 144))
    assert np.array_equal(pr.read("spins.npy", temperature=GRID).temperature, np.tile(GRID, 100))


def test_stored_labels_outrank_a_name_and_a_counter_is_no_temperature():
    savemat("T_9.5.mat", {"spins": DATA.configurations, "T": GRID})
    assert np.array_equal(pr.read("T_9.5.mat").temperatures, GRID)
    for index, block in enumerate(BLOCKS):
        np.save(f"T{index}.npy", block)
    with pytest.raises(ValueError, match="a counter"):
        pr.read("T?.npy")


def test_two_parameters_and_channels():
    data = pr.sample(pr.GaugeIsing(6), [0.8, 2.0], 40, seed=0)
    for spins in (np.moveaxis(data.configurations, -1, 1), data.configurations):
        np.savez("h=-0.5.npz", links=spins, T=data.temperature)
        found = pr.read("h=-0.5.npz", parameter=["h", "T"])
        assert (found.geometry.channels, found.axes["h"].tolist()) == (2, [-0.5])
        assert np.array_equal(found.configurations, data.configurations)
        assert pr.read("h=-0.5.npz", "gauge").model == data.model
    assert pr.read("h=-0.5.npz", parameter={"K": [3, 1]}).parameters["K"].tolist() == [3] * 40 + [1] * 40


def test_several_sizes():
    sets = [pr.sample(pr.Ising(side), GRID, 64, seed=side) for side in (4, 8, 16)]
    for data in sets:
        side = data.model.shape[0]
        np.save(f"L{side}.npy", data.configurations.reshape(len(data), -1))
        data.save(f"own{side}.h5")
    for found in (read_sizes("L*.npy", "ising", GRID), read_sizes("own*.h5")):
        for own, data in zip(found, sets, strict=True):
            assert own.model == data.model
            assert np.array_equal(own.configurations, data.configurations)
            assert np.array_equal(own.temperature, data.temperature)
    with pytest.raises(ValueError, match="use read_sizes"):
        pr.read("L*.npy", temperature=GRID)


def test_frozen_samples_are_read_in_the_usual_order():
    spins = np.ones((2, 12, 12), np.int8) * np.int8([1, -1])[:, None, None]
    for index, sample in enumerate(spins):
        np.savetxt(f"T0.5_n{index}.txt", sample, "%d")
    assert np.array_equal(pr.read(".", "ising").configurations, spins)


def test_a_parameter_may_be_called_like_the_spins(tmp_path):
    with pytest.raises(ValueError, match=r"no values of x .*it has 'T'"):
        pr.read(saved(DATA), parameter="x")
    np.savez("both.npz", X=DATA.configurations, x=DATA.temperature)
    for value, block in zip(GRID, BLOCKS, strict=True):
        np.savez(f"named_x={value}.npz", X=block)
        (tmp_path / f"x={value}").mkdir()
        np.save(f"x={value}/X.npy", block)
    for paths in ("both.npz", "named_*", "x=*"):
        found = pr.read(paths, parameter="x")
        assert np.array_equal(found.parameters["x"], DATA.temperature)
        assert np.array_equal(found.configurations, DATA.configurations)


@pytest.mark.parametrize("side", [6, 8])
def test_one_cube_in_each_file_is_not_taken_for_slices(side):
    data = pr.sample(pr.Ising((side,) * 3), np.linspace(4, 5.5, 8), 10, seed=0)
    for cubes in (data.configurations[first::10] for first in range(10)):
        for temperature, cube in zip(data.temperatures, cubes, strict=True):
            np.save(f"T{temperature}.npy", cube)
        with pytest.raises(ValueError, match="choose with the option shape"):
            pr.read(".")
    assert np.array_equal(pr.read(".", shape=(side,) * 3).configurations, cubes)


def read_or_refused(spins, temperatures):
    """Whether the spins read. If they do, they must be exact."""
    try:
        found = pr.read("run.npz", None, temperatures).configurations
    except ValueError as error:
        assert re.search("it may hold|give the option", str(error))
        return False
    assert np.array_equal(found, spins)
    return True


@pytest.mark.parametrize("cells", [(6, 6), (10, 10), (16, 16), (8, 12)])
@pytest.mark.parametrize("count", [16, 36, 64, 100])
def test_ordered_rows_are_neither_one_lattice_nor_sites(cells, count):
    for temperature in (1.2, 1.6):
        spins = pr.sample(pr.Ising(cells), temperature, count, seed=count).configurations
        np.savez("run.npz", X=spins.reshape(count, -1))
        assert read_or_refused(spins, temperature) or cells == (8, 12)


@pytest.mark.parametrize(
    ("model", "transition"),
    [
        (pr.J1J2(16, -1), 2.08),
        (pr.J1J2(10, -1), 2.08),
        (pr.Ising(16, J=-1), 2.27),
        (pr.BaxterWu(9), 2.27),
        (pr.BaxterWu(18), 2.27),
        (pr.Ising(8, pr.glass_couplings(pr.Lattice(8), seed=1)), 1.5),
    ],
    ids=["stripes", "small stripes", "staggered", "small triangles", "triangles", "glass"],
)
@pytest.mark.parametrize("factors", [(0.6, 0.8), (1,), (0.6, 0.8, 1, 1.2, 1.5)])
def test_other_orders_than_a_ferromagnets_are_neither_folded_nor_mirrored(model, transition, factors):
    grid = transition * np.array(factors)
    spins = pr.sample(model, grid, 100, burn_in=300, spacing=20, tempering=False, seed=0).configurations
    outcomes = []
    for form in (spins, spins.reshape(len(spins), -1)):
        np.savez("run.npz", X=form)
        outcomes.append(read_or_refused(spins, grid))
    assert any(outcomes)


@pytest.mark.parametrize("count", [26, 50])
def test_a_cold_sample_in_the_first_column_is_no_label(count):
    grid = np.linspace(1.2, 3, count)
    spins = pr.sample(pr.Ising(12), grid, 1, seed=0).configurations
    np.savez("run.npz", X=spins.reshape(count, -1).T)
    assert read_or_refused(spins, grid)


@pytest.mark.parametrize("boundary", ["open", "periodic"])
@pytest.mark.parametrize("cells", [(40,), (4, 4)])
def test_a_boundary_of_few_sites_shows(cells, boundary):
    data = pr.sample(pr.Ising(pr.Lattice(cells, boundary=boundary)), [1.5, 2, 3], 1000, seed=0)
    found = pr.read(saved(data), None, lattice="chain" if len(cells) == 1 else None)
    assert found.lattice == data.lattice
    assert "fits better" in found.reading


def test_stiff_rows_that_are_weakly_coupled_are_still_a_lattice():
    """As along imaginary time, in a path integral. Each row would fit a 4×4 lattice."""
    lattice = pr.Lattice(16)
    is_along = lattice.edges[:, 0] // 16 == lattice.edges[:, 1] // 16
    spins = pr.sample(pr.Ising(lattice, np.where(is_along, 2, 0.01)), 1.0, 200, seed=0).configurations
    for index, matrix in enumerate(spins):
        np.save(f"run{index}.npy", matrix)
    assert np.array_equal(pr.read("run*.npy", None, 1.0).configurations, spins)
    np.savez("run.npz", X=spins)
    assert read_or_refused(spins, 1.0)


@pytest.mark.parametrize("model", [pr.XY((4, 4, 4)), pr.Potts((4, 4, 4), 3)], ids=["xy", "potts"])
def test_a_few_small_flat_cubes_are_no_other_lattice(model):
    grid = model.hot_temperature * np.array([0.55, 0.7, 0.9, 1.2])
    data = pr.sample(model, grid, 40, seed=0).configurations.reshape(4, 10, 4, 64)
    for blocks in data.swapaxes(0, 1):
        np.savez("run.npz", X=blocks)
        read_or_refused(blocks.reshape(16, 4, 4, 4), grid)


def test_samples_that_hardly_change_are_read():
    flips = np.where(np.random.default_rng(0).random((6, 100, 12, 12)) < 0.002, -1, 1)
    runs = BLOCKS[:, :1] * flips.cumprod(axis=1)
    for temperature, run in zip(GRID, runs, strict=True):
        np.save(f"T{temperature}.npy", run)
    # Six independent samples cannot show the boundary.
    assert np.array_equal(pr.read(".", boundary="open").configurations, np.concatenate(runs))


def test_a_frozen_file_has_the_shape_of_the_others():
    data = pr.sample(pr.Ising((8, 18)), [2.4], 50, seed=0)
    np.save("T0.5.npy", np.ones((7, 144), np.int8))
    np.save("T2.4.npy", data.configurations.reshape(50, -1))
    assert pr.read(".").configurations.shape == (57, 8, 18)


def test_rows_that_lost_a_value_are_no_oblong():
    data = pr.sample(pr.XY(6), [0.4, 0.8, 1.2], 150, seed=1)
    for temperature, rows in zip(data.temperatures, data.configurations.reshape(3, 150, 36), strict=True):
        np.save(f"T{temperature}.npy", rows[:, :-1])
    with pytest.raises(ValueError, match="rows of 35"):
        pr.read(".")


@pytest.mark.parametrize("cells", [(8, 18), (9, 16)])
def test_cold_sweeps_of_an_oblong_are_no_square(cells):
    grid, rows = [1.0, 1.5, 1.8, 2.0], []
    for seed, temperature in enumerate(grid):
        chain = pr.Chains(pr.Ising(cells), temperature, 1, "ordered", seed)
        for _ in range(200):
            chain.advance(1, "metropolis")
            rows.append(chain.configurations.flatten())
    np.savez("run.npz", X=rows, T=grid)
    with pytest.raises(ValueError, match=re.escape(f"or configurations of shape {cells}")):
        pr.read("run.npz")

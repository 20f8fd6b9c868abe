"""One data set, saved in each of the ways that people save it."""

import gzip
import json
import pickle
import zipfile

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import phaserust as pr

GRID = [1.5, 2.25, 3.0, 3.5]
ISING = pr.sample(pr.Ising(6), GRID, 15, seed=0)
XY = pr.sample(pr.XY(6), GRID, 15, seed=0)
T = ISING.temperature
FLAT = ISING.configurations.reshape(60, 36)
NAMES = [f"s{site}" for site in range(36)]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(found, data):
    assert found.model == data.model
    assert np.array_equal(found.temperature, data.temperature)
    assert found.model.overlap(found.configurations, data.configurations) == pytest.approx(1, abs=1e-4)


def write(name, text, encoding="utf-8"):
    with (gzip.open if name.endswith(".gz") else open)(name, "wb") as file:
        file.write(text.encode(encoding))
    return name


def lines(rows, delimiter=",", spell=str):
    return "".join(delimiter.join(map(spell, row)) + "\n" for row in rows)


def comma(value):
    return str(value).replace(".", ",")


SPELLINGS = {
    "commas": lambda rows, names: lines(rows),
    "semicolons and decimal commas": lambda rows, names: lines([names, *rows], ";", comma),
    "tabs and decimal commas": lambda rows, names: lines(rows, "\t", comma),
    "spaces and decimal commas": lambda rows, names: lines(rows, " ", comma),
    "aligned": lambda rows, names: lines(rows, " ", lambda value: f"{value:>22}"),
    "comma and space": lambda rows, names: lines([names, *rows], ", "),
    "quoted decimal commas": lambda rows, names: lines(
        [names, *rows], ",", lambda value: f'"{comma(value)}"'
    ),
    "title": lambda rows, names: "Run of 3 May, L = 6 (25 °C)\n\n" + lines([names, *rows]),
    "comments": lambda rows, names: (
        "# 6 6 60\n# " + lines([names, *rows[:9]], " ") + "# more\n" + lines(rows[9:], " ")
    ),
    "empty rows": lambda rows, names: "\n" + lines(rows[:9]) + ",,,,\n\n" + lines(rows[9:]) + "\n\n",
    "windows": lambda rows, names: "\ufeff" + lines([names, *rows]).replace("\n", ",\r\n"),
    "row numbers": lambda rows, names: lines(
        [["", *names], *([index, *row] for index, row in enumerate(rows))]
    ),
    "numbered columns": lambda rows, names: lines([range(len(names)), *rows]),
    "two files joined": lambda rows, names: lines([names, *rows[:30], names, *rows[30:]]),
    "columns of words": lambda rows, names: lines(
        [["run", *names, "phase"], *([f"r{index // 3}", *row, "cold"] for index, row in enumerate(rows))]
    ),
    "a word with no header": lambda rows, names: lines([*row, "hot"] for row in rows),
    "columns sorted by name": lambda rows, names: lines(np.array([names, *rows])[:, np.argsort(names)]),
    "fortran": lambda rows, names: lines(rows, " ", lambda value: f"{value:.9E}".replace("E+0", "d")),
    "typographic minus": lambda rows, names: lines(rows).replace("-", "−"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("data", [ISING, XY], ids=["ising", "xy"])
def test_a_table_in_any_spelling(data, first, spelling):
    rows = [
        [t, *row] if first else [*row, t]
        for t, row in zip(T.tolist(), data.configurations.reshape(60, -1).tolist(), strict=True)
    ]
    assert_same(
        pr.read(
            write(
                "table.csv", SPELLINGS[spelling](rows, ["T", *NAMES] if first else [*NAMES, "Temperature"])
            ),
            data.model.name,
        ),
        data,
    )


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.csv.gz", "utf-8"), ("a.txt", "utf-16"), ("a.dat", "cp1252"), ("a.csv", "utf-8-sig")],
)
@pytest.mark.parametrize("title", ["Données à 25 °C\n", "# Données à 25 °C\n", "°C: 25\n"])
def test_encodings_and_compression(name, encoding, title):
    assert_same(pr.read(write(name, title + lines(np.c_[T, FLAT]), encoding)), ISING)


@pytest.mark.parametrize(
    "form",
    [
        lambda s: s,
        lambda s: s > 0,
        lambda s: (s > 0).astype(np.uint8),
        lambda s: (s.reshape(60, -1) + 1) / 2,
        lambda s: s[:, None],
        lambda s: s[..., None].astype("f4"),
        lambda s: s.reshape(4, 15, 6, 6),
        lambda s: s.reshape(4, 15, 36),
    ],
)
@pytest.mark.parametrize("container", ["npz", "mat", "h5"])
def test_arrays_of_ising_spins(container, form):
    spins = form(ISING.configurations)
    arrays = {"configs": spins, "T": np.float32(T if len(spins) == 60 else GRID)}
    if container == "h5":
        with h5py.File("data.h5", "w") as file:
            file.update(arrays)
    else:
        (savemat if container == "mat" else lambda name, arrays: np.savez(name, **arrays))(
            f"data.{container}", arrays
        )
    assert_same(pr.read(f"data.{container}"), ISING)


def pairs(angles, axis):
    return np.stack([np.cos(angles), np.sin(angles)], axis)


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a - 2 * np.pi * (a > np.pi),
        lambda a: pairs(a, -1),
        lambda a: pairs(a, 1),
        lambda a: pairs(a, -1).reshape(60, -1),
        lambda a: pairs(a, 1).reshape(60, -1),
        lambda a: np.exp(1j * a),
    ],
)
def test_forms_of_angles(form):
    np.savez("data.npz", X=form(XY.configurations), beta=1 / T, run=XY.chain)
    found = pr.read("data.npz", "xy")
    assert found.temperature == pytest.approx(T)
    assert found.model.overlap(found.configurations, XY.configurations) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(found.chain, XY.chain)


def test_degrees_and_packed_bits_need_their_options():
    np.savez("degrees.npz", angles=np.degrees(XY.configurations), T=T)
    np.savez("packed.npz", spins=np.packbits(FLAT > 0, axis=1), T=T)
    np.save("stream.npy", np.packbits(FLAT > 0))
    assert_same(pr.read("degrees.npz", "xy", degrees=True), XY)
    assert_same(pr.read("packed.npz", packed=True), ISING)
    assert_same(pr.read("stream.npy", temperature=GRID, packed=True, shape=6), ISING)
    for name, model in (("degrees", "xy"), ("packed", "ising")):
        with pytest.raises(ValueError, match=f"set {name}"):
            pr.read(f"{name}.npz", model)
    with pytest.raises(ValueError, match="the model is xy"):
        pr.read("degrees.npz", "ising")


def test_temperatures_from_elsewhere():
    np.save("spins.npy", FLAT)
    np.save("T.npy", T)
    np.savez("named.npz", lattice=FLAT, other=FLAT, heat=T)
    write("grid.txt", "T\n" + lines(np.c_[GRID], spell=comma))
    savemat("last.mat", {"S": ISING.configurations.transpose(1, 2, 0), "temperature": T})
    write(
        "columns.csv",
        lines(
            [["energy", *NAMES, "heat", "chain"], *np.c_[ISING.observable("energy"), FLAT, T, ISING.chain]]
        ),
    )
    for found in (
        pr.read(["spins.npy", "T.npy"]),
        pr.read("spins.npy", temperature="T.npy"),
        pr.read("spins.npy", temperature="grid.txt"),
        pr.read("spins.npy", pr.Ising(6), GRID),
        pr.read("named.npz", array="lattice", temperature="heat"),
        pr.read("last.mat"),
        pr.read("columns.csv", temperature="heat"),
    ):
        assert_same(found, ISING)
    assert np.array_equal(found.chain, ISING.chain)


@pytest.mark.parametrize("side", [6, 16])
@pytest.mark.parametrize("form", ["matrix", "flat", "rows"])
def test_a_folder_with_temperatures_in_the_names(tmp_path, side, form):
    # With 256 rows of 256 spins, only the physics tells a table from one large matrix.
    count = side**2 if form == "rows" else 3
    data = pr.sample(pr.Ising(side), [1.7, 2.3, 10.0], count, seed=0)
    for index, spins in enumerate(
        data.configurations.reshape(
            (3, count, -1) if form == "rows" else (9, -1, side if form == "matrix" else 1)
        )
    ):
        temperature = data.temperatures[index * 3 // (3 if form == "rows" else 9)] * (
            1 + 2e-16 * (index % 3 == 1 and form != "rows")
        )
        np.savetxt(f"config_L{side}_N{index}_T_{temperature}.data", spins, "%d")
    write("README.txt", "Notes")
    assert_same(pr.read(tmp_path, "ising"), data)
    assert_same(pr.read("config_*.data", "ising"), data)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (pr.Ising((4, 4, 4)), {}),
        (pr.Ising((8, 8)), {}),
        (pr.Ising((30,)), {"lattice": "chain"}),
        (pr.Ising((4, 6), J=2, h=0.1), {"shape": (4, 6), "J": 2, "h": 0.1}),
        (pr.Ising(pr.Lattice(4, "honeycomb")), {"lattice": "honeycomb"}),
        (pr.XY(pr.Lattice(4, "honeycomb")), {"lattice": "honeycomb"}),
        (pr.Potts(pr.Lattice(5, "triangular"), 4), {"lattice": "triangular"}),
        (pr.Clock(5, 6), {}),
        (pr.Heisenberg(5), {}),
        (pr.Heisenberg((4, 4, 4)), {}),
    ],
    ids=str,
)
@pytest.mark.parametrize("flat", [False, True])
def test_other_models_and_lattices(model, options, flat):
    data = pr.sample(model, model.hot_temperature * np.array([0.7, 1.2]), 200, seed=0)
    spins = data.configurations + (model.name == "potts")
    np.savez("data.npz", X=spins.reshape(400, -1) if flat else spins, T=data.temperature)
    assert_same(pr.read("data.npz", model.name, **options), data)
    if model.name != "potts":
        assert_same(pr.read("data.npz", model), data)


@pytest.mark.parametrize(
    ("kind", "shape", "neighbours"),
    [
        ("square", (6, 6), (4, 4)),
        ("cubic", (6, 6, 6), (6, 12)),
        ("triangular", (6, 6), (6, 6)),
        ("honeycomb", (6, 6, 2), (3, 6)),
    ],
)
def test_files_of_mcising_state_their_model(kind, shape, neighbours):
    with h5py.File("run.h5", "w") as file:
        file.create_group("metadata").attrs["config_json"] = json.dumps(
            {"lattice": {"lattice_type": kind, "size": 6, "j1": 1.0, "j2": 0.3, "j3": 0.0, "h": 0.1}}
        )
        file["sim_state/spins"] = np.ones(shape, np.int8)
        for temperature in (2.2691853, 3.0):
            group = file.create_group(f"T={temperature:.6f}")
            group.attrs["temperature"] = temperature
            group.update(
                configurations=np.ones((5, *shape), np.int8),
                energy=np.zeros(5),
                staggered_magnetization=np.zeros((5, 4)),
            )
    data = pr.read("run.h5")
    assert data.temperatures.tolist() == [2.2691853, 3.0]
    assert data.observable("energy") == pytest.approx(-(neighbours[0] + 0.3 * neighbours[1]) / 2 - 0.1)


def by_temperature(data):
    order = np.argsort(data.temperature, kind="stable")
    return data[order]


def test_labels_follow_their_own_axis():
    blocks = ISING.configurations.reshape(4, 15, 6, 6)
    cells = np.empty(4, object)
    cells[:] = list(blocks.transpose(0, 2, 3, 1))
    np.savez("swapped.npz", X=blocks.swapaxes(0, 1), T=GRID, chain=np.arange(15))
    np.savez(
        "keys.npz", **{f"T={temperature}": block for temperature, block in zip(GRID, blocks, strict=True)}
    )
    with h5py.File("attributes.h5", "w") as file:
        for index, block in enumerate(blocks):
            file.create_dataset(f"configs_{index}", data=block).attrs["T"] = GRID[index]
    with h5py.File("nested.h5", "w") as file:
        for index, block in enumerate(blocks):
            file[f"g{index}/first/spins"] = block
            file[f"g{index}"].attrs["T"] = GRID[index]
    for index, spins in enumerate(
        [blocks.transpose(2, 3, 1, 0), blocks.transpose(2, 3, 0, 1), FLAT.T, cells]
    ):
        savemat(f"form{index}.mat", {"spins": spins, "T": GRID})
    for name in (
        "swapped.npz",
        "keys.npz",
        "attributes.h5",
        "nested.h5",
        *(f"form{index}.mat" for index in range(4)),
    ):
        assert_same(by_temperature(pr.read(name, "ising")), ISING)
    assert by_temperature(pr.read("swapped.npz", "ising")).chain.tolist() == [*range(15)] * 4
    assert pr.read("attributes.h5", array="configs_0").axes["T"].tolist() == GRID[:1]


def test_other_numbers_are_not_taken_for_the_temperature():
    np.savez("timed.npz", X=FLAT, t=np.arange(60) + 1, temps=T)
    np.save("spins.npy", FLAT)
    np.savetxt("short.txt", np.c_[1 / T, FLAT], header="beta spins")
    np.savetxt("range_T1.5-3.5.txt", np.c_[T, FLAT])
    write("indexed.csv", lines([["", *range(36)], *np.c_[T, FLAT]]))
    for temperature in GRID:
        own = ISING.at(temperature)
        rows = own.configurations.reshape(15, -1)
        np.savetxt(f"a_nT4_dT0.5_T{temperature}.dat", np.c_[own.observable("magnetization"), rows])
    for found in (
        *map(pr.read, ("timed.npz", "range_T1.5-3.5.txt", "indexed.csv", "a_*.dat")),
        pr.read("spins.npy", temperature=write("series.csv", lines(np.c_[["0", *GRID]]))),
        pr.read("spins.npy", temperature=write("series.csv", ",0\n" + lines(enumerate(T)))),
    ):
        assert_same(found, ISING)
    assert pr.read("short.txt").temperature == pytest.approx(T)
    ISING.save("own.h5")
    with pytest.raises(ValueError, match="option J does not apply"):
        pr.read("own.h5", J=2)


def spoilt(row, column, value):
    rows = np.c_[T, FLAT].tolist()
    rows[row][column : column + 1] = value
    return write("bad.csv", lines(rows))


def saved(name, cut=None, **arrays):
    (savemat if name.endswith("mat") else lambda name, arrays: np.savez(name, **arrays))(name, arrays)
    with open(name, "r+b") as file:  # noqa: PTH123
        file.truncate(cut or file.seek(0, 2))
    return name


def vast():
    with zipfile.ZipFile("bad.npz", "w") as archive, archive.open("X.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|i1", "fortran_order": False, "shape": (10**10, 1024)}
        )
    return "bad.npz"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: spoilt(11, 5, []), "line 12 has 36 values.*ragged"),
        (lambda: spoilt(0, 5, []), "line 1 has 36 values"),
        (lambda: spoilt(0, 5, ["x"]), "line 1, column 6 holds 'x'"),
        (lambda: spoilt(59, 5, [""]), "line 60, column 6"),
        (lambda: spoilt(8, 0, ["#N/A"]), "line 9, column 1 holds '#N/A'"),
        (lambda: spoilt(3, 7, [np.nan]), "line 4, column 8 holds 'nan'"),
        (lambda: spoilt(3, 7, [2]), r"\+1 or -1, but number 3 has 2.* at site \(1, 0\)"),
        (lambda: write("bad.csv", lines([["T", *NAMES], *np.c_[T, FLAT[:, 1:]]])), "header names 37"),
        (lambda: write("bad.csv", ""), "no rows of numbers"),
        (lambda: write("bad.dat", FLAT.tobytes().decode("latin1"), "latin1"), "raw bytes"),
        (lambda: write("bad.dat", XY.configurations.tobytes().decode("latin1"), "latin1"), "raw bytes"),
        (lambda: write("bad.csv", lines(FLAT)), "no temperatures"),
        (lambda: write("bad.csv", lines(np.c_[FLAT, T > 2.3].astype(int))), "no temperatures"),
        (
            lambda: write("bad.csv", lines(np.c_[T, FLAT, T * 1.1])),
            "unclear which of 'column 1', 'column 38'",
        ),
        (lambda: saved("bad.npz", X=FLAT, t=np.arange(60) * 10), "no temperatures"),
        (lambda: saved("bad_T_2_5.npz", X=FLAT), "may be a decimal"),
        (lambda: saved("bad.npz", X=FLAT, T=T > 2.3), "phase labels"),
        (lambda: saved("bad.npz", X=FLAT, T=T[:7]), "7 temperatures .* do not divide 60"),
        (lambda: saved("bad.npz", X=FLAT[:, :35], T=T), "rows of 35.*lattice or shape"),
        (lambda: saved("bad.npz", X=FLAT, T=T, beta=T), "'T' and the stored 'beta' disagree"),
        (lambda: saved("bad.npz", a=FLAT, b=FLAT[:5], T=2), "unclear which of 'a', 'b'"),
        (lambda: saved("bad.npz", X=FLAT * (T < 3.5)[:, None], T=T), "configuration 45 is all zeros"),
        (lambda: saved("bad.npz", T=GRID, energy=GRID, heat=GRID), "no configurations.*collapse"),
        (lambda: write("bad.csv", lines([["T", "E", "M", "C"], *np.c_[T, -T, 1 / T, T]])), "collapse"),
        (lambda: write("bad.csv", lines(np.c_[T, ISING.observable("energy"), 1 / T])), "collapse"),
        (lambda: write("bad.csv", lines(np.c_[3 + ISING.observable("energy"), FLAT])), "no temperatures"),
        (lambda: saved("bad.npz", X=np.array([{}, {}]), T=T), "pickle"),
        (lambda: saved("bad.npz", 900, X=FLAT, T=T), "truncated"),
        (lambda: saved("bad.mat", 900, X=FLAT, T=T), "truncated"),
        (lambda: write("bad.h5", "nothing"), "truncated, damaged"),
        (lambda: write("bad.npy", pickle.dumps(FLAT).decode("latin1"), "latin1"), "pickle"),
        (lambda: write("bad.pkl", ""), "pickle"),
        (vast, "needs .* GB of memory"),
        (lambda: "bad.txt", "no such file"),
    ],
)
def test_bad_files_get_the_file_the_place_and_the_cause(make, message):
    with pytest.raises((ValueError, MemoryError, FileNotFoundError), match=f"^bad.*{message}"):
        pr.read(make())


def test_angles_that_repeat_after_rejected_moves_are_no_labels():
    np.savetxt("run.txt", np.c_[T, XY.configurations.reshape(60, -1)].repeat(3, axis=0))
    assert_same(pr.read("run.txt", "xy"), XY[np.arange(60).repeat(3)])

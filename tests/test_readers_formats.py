"""Every sample of a file is read, or the file is refused."""

import json
import pickle
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from compression import bz2, gzip, lzma, zstd
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import savemat

import phaserust as pr

GRID = [1.8, 2.3, 2.8, 4.0]
DATA = pr.sample(pr.Ising(8), GRID, 20, seed=1)
BLOCKS = DATA.configurations.reshape(4, 20, 8, 8)
PAIRS = list(zip(GRID, BLOCKS, strict=True))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_read(paths, kept=slice(None), **options):
    found = pr.read(paths, "ising", **options)
    order = np.argsort(found.temperature, kind="stable")
    assert np.array_equal(found.temperature[order], DATA.temperature[kept])
    assert np.array_equal(found.configurations[order], DATA.configurations[kept])


def cells(values, shape):
    array = np.empty(len(values), object)
    for index, value in enumerate(values):
        array[index] = value
    return array.reshape(shape)


def test_links_are_followed_once():
    with h5py.File("far.h5", "w") as far, h5py.File("run.h5", "w") as file:
        far["spins"] = BLOCKS[0]
        file["T=1.8"] = h5py.ExternalLink("far.h5", "/")
        file.update({f"T={t}/spins": block for t, block in PAIRS[1:]})
        file["latest"], file["T=4.0/top"] = h5py.SoftLink("/T=4.0"), h5py.SoftLink("/")
    assert_read("run.h5")
    Path("far.h5").unlink()
    with pytest.raises(ValueError, match=r"run.h5: its link T=1.8 leads to far.h5, which is missing"):
        pr.read("run.h5")


@pytest.mark.parametrize("chunks", [None, (20, 8, 8)])
def test_an_array_that_was_not_written_is_refused(chunks):
    with h5py.File("run.h5", "w") as file:
        file["T"], spins = GRID, file.create_dataset("spins", (80, 8, 8), "u1", chunks=chunks)
        if chunks:
            spins[:60] = DATA.configurations[:60] > 0
    with pytest.raises(ValueError, match=r"spins cannot be read: .*never written"):
        pr.read("run.h5")


def test_a_virtual_array_needs_all_its_files():
    layout = h5py.VirtualLayout(BLOCKS.shape, "i1")
    for index, block in enumerate(BLOCKS):
        with h5py.File(f"piece{index}.h5", "w") as file:
            file["spins"] = block
            layout[index] = h5py.VirtualSource(file["spins"])
    with h5py.File("run.h5", "w") as file:
        file.create_virtual_dataset("spins", layout)
        file["parameters/T"] = GRID
    assert_read("run.h5")
    Path("piece2.h5").unlink()
    with pytest.raises(ValueError, match=r"piece2.h5, which is missing"):
        pr.read("run.h5")


def test_records_and_repeated_saves():
    table = np.zeros(80, [("temp", "f4"), ("config", "i1", (8, 8))])
    table["temp"], table["config"] = DATA.temperature, DATA.configurations
    np.save("table.npy", table)
    with h5py.File("table.h5", "w") as file:
        file["results"] = table
    with Path("many.npy").open("wb") as file:
        for spins in DATA.configurations:
            np.save(file, np.asfortranarray(spins, float))
    assert_read("table.npy")
    assert_read("table.h5")
    assert_read("many.npy", temperature=GRID)


def test_a_file_that_a_job_is_writing_is_called_locked():
    command = [sys.executable, "-c", "import h5py; file = h5py.File('run.h5', 'w'); input('open\\n')"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        with pytest.raises(ValueError, match=r"^run.h5: it is locked"):
            pr.read("run.h5")
        job.communicate(b"\n")


def test_matlab_cells_structs_and_sparse_matrices():
    others = {"note": "a run", "settings": {"sweeps": 100, "names": cells(["a", 1], 2)}}
    last = [np.moveaxis(block, 0, -1) for block in BLOCKS]
    runs = np.array(list(zip(GRID, last, strict=True)), [("T", object), ("spins", object)])
    forms = [
        {"spins": cells(list(DATA.configurations), (4, 20)), "T": GRID},
        {"runs": runs},
        {"run": {"spins": np.stack(last, -1), "T": GRID}},
        {"spins": sparse.csc_array(DATA.configurations.reshape(80, 64) > 0), "T": GRID},
    ]
    for form in forms:
        savemat("run.mat", form | others)
        assert_read("run.mat")
    savemat("run.mat", {"spins": cells([*last[:3], last[3][..., :7]], 4), "T": GRID})
    assert_read("run.mat", slice(67))
    labels = cells([np.full(20, 1.8), np.full(10, 2.3)], 2)
    savemat("run.mat", {"spins": cells([last[0], last[1][..., :10]], 2), "T": labels})
    assert_read("run.mat", slice(30))


def test_matlab_version_7_3():
    with h5py.File("run.mat", "w", userblock_size=512) as file:
        file.update({f"#refs#/{index}": block.swapaxes(1, 2) * 1.0 for index, block in enumerate(BLOCKS)})
        references = [[file[f"#refs#/{index}"].ref] for index in range(4)]
        file.create_dataset("spins", data=references, dtype=h5py.ref_dtype)
        file["T"], file["note"] = [GRID], np.full((9000, 1), 97, np.uint16)
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")
    with Path("run.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_read("run.mat")


def test_json_as_arrays_groups_or_records():
    samples = zip(DATA.temperature, DATA.configurations.tolist(), strict=True)
    for content in (
        {"L": 8, "T": GRID, "spins": BLOCKS.tolist(), "note": None},
        {str(t): block.tolist() for t, block in PAIRS},
        [{"T": t, "spins": spins} for t, spins in samples],
    ):
        Path("run.json.gz").write_bytes(gzip.compress(json.dumps(content).encode()))
        assert_read("run.json.gz")


def test_images_and_archives():
    for index, (t, spins) in enumerate(zip(DATA.temperature, DATA.configurations, strict=True)):
        Path(f"png/T={t}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(spins > 0).convert("RGB").save(f"png/T={t}/{index}.png")
    for t, block in PAIRS:
        first, *rest = (Image.fromarray(spins > 0) for spins in block)
        first.save(f"T_{t}.tif", save_all=True, append_images=rest)
    with tarfile.open("run.tar.gz", "w:gz") as tar, zipfile.ZipFile("run.zip", "w") as archive:
        tar.add("png")
        archive.writestr("README.txt", "Notes")
        for path in Path().glob("*.tif"):
            archive.write(path)
    before = set(Path().rglob("*"))
    for paths in ("png", "*.tif", "run.tar.gz", "run.zip"):
        assert_read(paths)
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize(("suffix", "module"), {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items())
def test_compressed_files_in_a_folder(suffix, module):
    for temperature, block in PAIRS:
        with module.open(f"T_{temperature}.npy.{suffix}", "wb") as file:
            np.save(file, block)
    assert_read(".")
    damaged = Path(f"T_1.8.npy.{suffix}")
    damaged.write_bytes(damaged.read_bytes()[:8] + bytes(range(200)))
    with pytest.raises(ValueError, match="damaged"):
        pr.read(".")


def test_an_archive_that_declares_too_much_is_refused():
    with zipfile.ZipFile("run.zip", "w") as archive:
        archive.writestr("T_2.5.txt", "1 1")
        archive.infolist()[0].file_size = 2**50
    with pytest.raises(MemoryError, match=r"^run.zip: its contents needs"):
        pr.read("run.zip")


@pytest.mark.parametrize("name", ["T_2.5.txt", "T_2.5.json", "T_2.5.txt.zst"])
def test_a_text_that_is_too_large_to_parse_is_refused(name, monkeypatch):
    monkeypatch.setattr("phaserust._base.memory.available_memory", lambda: (10**7, "on this machine"))
    with (zstd.open if name.endswith("zst") else open)(name, "wb") as file:
        file.write(b"1 " * 2 * 10**7)
    with pytest.raises(MemoryError, match=rf"^{name}: parsing it needs"):
        pr.read(name)


@pytest.mark.parametrize("label", ["T = {}", "# temperature: {}, sweep: 7", "{}", "T {}"])
@pytest.mark.parametrize("shape", [(1, 64), (8, 8)])
def test_a_line_of_labels_above_each_configuration(label, shape):
    with Path("run.txt").open("w") as file:
        for t, spins in zip(DATA.temperature, DATA.configurations, strict=True):
            np.savetxt(file, spins.reshape(shape), "%d", header=label.format(t), comments="", footer=" ")
    assert_read("run.txt")


def test_stacked_matrices_samples_in_columns_and_strings_of_bits():
    for t, block in PAIRS:
        np.savetxt(f"stack_T{t}.txt", block.reshape(-1, 8), "%d")
        np.savetxt(f"columns_T{t}.txt", block.reshape(20, 64).T, "%d")
        np.savetxt(f"bits_T{t}.txt", block.reshape(20, 64) > 0, "%d", delimiter="")
    assert_read("bits*")
    assert_read("stack*")
    assert_read("columns*")


@pytest.mark.parametrize("name", ["run.pkl", "run.dat", "run.npy", "run.npz"])
def test_the_conversion_of_a_pickle_works(name):
    content = {"spins": DATA.configurations, "T": DATA.temperature}
    if name == "run.npy":
        np.save(name, content)
    elif name == "run.npz":
        np.savez(name, spins=cells(list(BLOCKS), 4), T=GRID)
    else:
        Path(name).write_bytes(pickle.dumps(content))
    with pytest.raises(ValueError, match="pickle") as caught:
        pr.read(name)
    exec("\n".join(line.strip() for line in str(caught.value).splitlines()[1:]), {})
    assert_read("converted.json")


def test_a_pytorch_file_is_known_under_any_suffix():
    with zipfile.ZipFile("run.dat", "w") as archive:
        archive.writestr("run/data.pkl", pickle.dumps([]))
    with pytest.raises(ValueError, match=r"torch\.load"):
        pr.read("run.dat")


def test_spins_saved_as_doubles_are_never_held_as_doubles():
    spins = np.tile(DATA.configurations, (2000, 1, 1))
    np.save("T_2.5.npy", spins * 1.0)
    tracemalloc.start()
    found = pr.read("T_2.5.npy", "ising")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(found.configurations, spins)
    assert peak < 4 * spins.nbytes


def test_a_long_table_keeps_its_labels_exact():
    count, grid = 60, np.array(GRID) + 1e-9
    rows = np.c_[grid.repeat(20), DATA.configurations.reshape(80, 64)].repeat(count, axis=0)
    np.savetxt("run.csv", rows, "%.12g", ",")
    found = pr.read("run.csv", "ising")
    assert found.temperatures == pytest.approx(grid, rel=1e-12)
    assert np.array_equal(found.configurations[::count], DATA.configurations)


def peak_of(*arguments):
    tracemalloc.start()
    found = pr.read(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found, peak


def test_a_large_text_is_held_no_more_than_twice():
    rows = np.random.default_rng(0).choice(["1", "-1"], (200, 1024))
    text = "".join(f"2.5,{','.join(row)}\n" for row in rows)
    size = Path("run.csv").write_text("Run of 3 May (L = 32)\n" + text * 30)
    found, peak = peak_of("run.csv", pr.Ising(32))
    assert len(found) == 6000
    assert peak < 2.5 * size


def test_a_clock_of_four_states_as_whole_cosines_and_sines():
    data = pr.sample(pr.Clock(6, 4), [0.8, 2.0], 20, seed=0)
    angles = data.configurations.reshape(40, 36, 1) * np.pi / 2
    np.savetxt("run.txt", np.cos(angles - [0, np.pi / 2]).round().reshape(40, 72), "%d")
    assert np.array_equal(pr.read("run.txt", "clock", [0.8, 2.0], q=4).configurations, data.configurations)


def test_labels_from_a_large_second_table_are_exact():
    temperature = DATA.temperature.repeat(100)
    np.save("spins.npy", DATA.configurations.repeat(100, axis=0))
    header = ",".join(["T", *(f"count{index}" for index in range(20))])
    np.savetxt("log.csv", np.c_[temperature, np.ones((8000, 20))], "%g", ",", header=header)
    assert np.array_equal(pr.read("spins.npy", "ising", "log.csv").temperature, temperature)


def test_large_doubles_are_mapped_and_the_data_outlive_the_file():
    values = np.random.default_rng(0).random((20_000, 16, 16))
    np.save("T_1.5.npy", 2 * np.pi * values)
    found, peak = peak_of("T_1.5.npy", "xy")
    assert np.allclose(np.exp(1j * found.configurations), np.exp(2j * np.pi * values), atol=1e-6)
    assert peak < 1.5 * values.nbytes
    np.save("T_2.5.npy", values)
    found = pr.read("T_2.5.npy")
    with Path("T_2.5.npy").open("r+b") as file:
        file.truncate(10**6)
    assert np.array_equal(found.configurations, values)
    with pytest.raises(ValueError, match="truncated"):
        pr.read("T_2.5.npy")


@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
def test_large_doubles_in_hdf5_are_mapped_too(dtype):
    angles = 6 * np.random.default_rng(0).random((20_000, 16, 16))
    with h5py.File("T_1.5.h5", "w", userblock_size=512) as file:
        file["angles"] = angles.astype(dtype)
    found, peak = peak_of("T_1.5.h5", "xy")
    assert np.allclose(np.exp(1j * found.configurations), np.exp(1j * angles), atol=1e-6)
    assert peak < 1.5 * angles.nbytes


def test_matlab_doubles_are_not_copied_as_doubles():
    spins = np.tile(DATA.configurations, (2000, 1, 1))
    savemat("T_2.5.mat", {"spins": spins * 1.0})
    found, peak = peak_of("T_2.5.mat", "ising")
    assert np.array_equal(found.configurations, spins)
    assert peak < 10 * spins.nbytes


@pytest.mark.parametrize("label", ["T = {}", "# Ising model, L = 8\n# temperature: {}"])
def test_a_label_at_the_top_of_each_small_file(label):
    for index, (t, spins) in enumerate(zip(DATA.temperature, DATA.configurations, strict=True)):
        np.savetxt(f"{index}.txt", spins, "%d", header=label.format(t), comments="")
    assert_read(".")


def test_a_sparse_matrix_in_version_7_3():
    matrix = sparse.csc_array((DATA.configurations.reshape(80, 64) > 0) * 1.0)
    with h5py.File("run.mat", "w", userblock_size=512) as file:
        file.update({"X/data": matrix.data, "X/ir": matrix.indices, "X/jc": matrix.indptr, "T": [GRID]})
        file["X"].attrs["MATLAB_sparse"] = 80
    with Path("run.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_read("run.mat")


@pytest.mark.parametrize("moving", [slice(3, 5), slice(None)], ids=["a few sites", "all sites"])
def test_a_long_table_of_angles_that_starts_with_whole_numbers(moving):
    rng = np.random.default_rng(0)
    angles = rng.integers(3, size=(3000, 8, 8)) * 1.0
    angles[2500:, moving, moving] += 0.125
    np.savetxt("run.csv", np.c_[np.repeat([0.5, 1.5], 1500), angles.reshape(3000, 64)], "%g", ",")
    assert np.array_equal(pr.read("run.csv", "xy", shape=8).configurations, angles)


def test_states_that_count_up_are_no_header():
    data = pr.sample(pr.Potts(4, 4), [3.0], 10, seed=0)
    matrices = data.configurations.copy()
    matrices[0, 0] = 0, 1, 2, 3
    np.savetxt("T3.txt", matrices.reshape(-1, 4), "%d")
    assert np.array_equal(pr.read("T3.txt", "potts", shape=4).configurations, matrices)

"""Reading beside the bare library call, and growth with the size of the data."""

import functools
import tempfile
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
from runs import EACH, GRID, MODEL
from scipy.io import loadmat, savemat
from timing import Row, elapsed

import phaserust as pr


def _read_hdf5(path):
    with h5py.File(path) as file:
        return file["X"][()]


def _angles(count):
    """In double precision. Few are sampled, since reading does not care that they repeat."""
    data = pr.sample(pr.XY(32), np.linspace(0.3, 2, 40), 50, seed=0)
    return data.configurations.repeat(count // len(data), axis=0).astype(float)


def files():
    data = pr.sample(MODEL, np.linspace(1, 5, 40), 1250, seed=0)
    arrays = {"X": data.configurations.reshape(len(data), -1), "T": data.temperature}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "int8.npy", arrays["X"])
        np.save(folder / "float64.npy", arrays["X"].astype(float))
        np.save(folder / "bool.npy", arrays["X"] > 0)
        np.savez_compressed(folder / "compressed.npz", **arrays)
        savemat(folder / "int8.mat", arrays)
        savemat(folder / "float64.mat", arrays | {"X": arrays["X"].astype(float)})
        np.save(folder / "int64.npy", arrays["X"].astype(np.int64))
        np.save(folder / "angles.npy", _angles(len(data)))
        for dtype in ("int8", "int64", "float64"):
            with h5py.File(folder / f"{dtype}.h5", "w") as file:
                file.update(arrays | {"X": arrays["X"].astype(dtype)})
        np.savetxt(folder / "table.csv", np.c_[arrays["T"], arrays["X"]], ["%.4f"] + ["%d"] * 1024, ",")
        bare = {
            ".npy": ("numpy.load", np.load),
            ".npz": ("numpy.load", lambda path: np.load(path)["X"]),
            ".mat": ("scipy loadmat", loadmat),
            ".h5": ("h5py", _read_hdf5),
            ".csv": ("numpy.loadtxt", functools.partial(np.loadtxt, delimiter=",")),
        }
        for path in sorted(folder.iterdir()):
            peer, call = bare[path.suffix]
            ours = functools.partial(
                pr.read, path, temperature=data.temperatures if path.suffix == ".npy" else None
            )
            yield _beside(path.name, peer, ours, functools.partial(call, path))
    yield from _small_files(data[::5])
    yield _ten_times(data)


def _beside(work, peer, ours, theirs, repeats=3):
    return Row(
        f"{work}; peak memory {_peak_megabytes(ours):,.0f} MB",
        peer,
        elapsed(ours, repeats),
        elapsed(theirs, repeats),
    )


def _small_files(data):
    savers = {"npy": (np.save, np.load), "txt": (functools.partial(np.savetxt, fmt="%d"), np.loadtxt)}
    for suffix, (save, load) in savers.items():
        with tempfile.TemporaryDirectory() as name:
            for index, (spins, temperature) in enumerate(
                zip(data.configurations, data.temperature, strict=True)
            ):
                save(Path(name, f"T{temperature:.4f}_n{index}.{suffix}"), spins)

            def bare(folder=name, load=load):
                return np.stack([load(path) for path in sorted(Path(folder).iterdir())])

            ours = functools.partial(pr.read, name)
            yield _beside(f"{len(data):,} small .{suffix} files", f"numpy.{load.__name__}", ours, bare, 2)


def _ten_times(data):
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "large.npy")
        np.save(path, data.configurations.repeat(10, axis=0))
        ours = functools.partial(pr.read, path, temperature=data.temperatures)
        return _beside(
            "int8.npy at 10 × the paper's size", "numpy.load", ours, functools.partial(np.load, path)
        )


def _peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth():
    found = {}
    with tempfile.TemporaryDirectory() as name:
        for factor in (1, 10):
            data, own, other = (
                pr.sample(MODEL, GRID, factor * EACH, seed=0),
                Path(name, "own.h5"),
                Path(name, "other.npz"),
            )
            np.savez(other, X=data.configurations, T=data.temperature, chain=data.chain)
            calls = {
                "save": (data.save, own),
                "load": (pr.load, own),
                "read": (pr.read, other),
                "diagnose": (pr.diagnose, data),
            }
            for task, call in calls.items():
                found[task, factor] = (
                    elapsed(functools.partial(*call), 2),
                    _peak_megabytes(functools.partial(*call)),
                )
    for task in calls:
        (small, small_memory), (large, large_memory) = found[task, 1], found[task, 10]
        yield Row(
            f"`{task}`; peak memory {large_memory:,.0f} MB against 10 × {small_memory:,.0f} MB",
            "10 × the paper's size",
            large,
            10 * small,
        )

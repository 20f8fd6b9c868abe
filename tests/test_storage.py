"""Saving and loading, also when files or disks fail."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import phaserust as pr
from phaserust._base.files import atomic

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
GLASS = pr.Ising(pr.Lattice((3, 4)), J=np.resize([1.0, -1.0, 0.5], 24), h=0.25)


def assert_equal(first, second):
    assert first.model == second.model
    assert first.settings == second.settings
    for name in ("configurations", "temperature", "chain"):
        assert np.array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize(
    "model",
    [
        GLASS,
        pr.XY(pr.Lattice(3, "honeycomb", "open")),
        pr.Potts(pr.Lattice.from_edges([[0, 2]], 4), 3),
        pr.Clock((5,), 6, J=2),
        pr.Heisenberg(pr.Lattice(5, shells=2)),
        pr.GaugeIsing((3, 3)),
        pr.BlumeCapel(pr.Lattice(3, "kagome"), D=0.5),
        pr.Hamiltonian(pr.Lattice((5,), boundary="open"), {(0, 1, 3): 0.7}, states=(-0.5, 0.25, 1)),
    ],
    ids=str,
)
def test_saving_and_streaming_keep_everything(tmp_path, model):
    data = pr.sample(model, [3.0, 1.5], 33, seed=2**63 + 1)
    data.save(tmp_path / "saved.h5")
    pr.sample_to_file(tmp_path / "streamed.h5", model, [3.0, 1.5], 33, seed=2**63 + 1)
    for found in (
        pr.load(tmp_path / "saved.h5"),
        pr.load(tmp_path / "streamed.h5"),
        pr.read(tmp_path / "saved.h5"),
    ):
        assert_equal(found, data)
    with h5py.File(tmp_path / "saved.h5") as file:
        assert np.array_equal(file["configurations"], data.configurations)
        assert (file.attrs["format_version"], file.attrs["seed"], file.attrs["package_version"]) == (
            2,
            2**63 + 1,
            pr.__version__,
        )


def test_a_file_of_format_1_opens():
    data = pr.load(Path(__file__).parent / "data" / "format-1.h5")
    assert data.model == GLASS
    assert np.array_equal(data.configurations.ravel(), np.resize([1, 1, -1, 1, -1], 72))
    assert (data.temperature.tolist(), data.chain.tolist()) == ([1.5] * 3 + [2.5] * 3, [0, 0, 1, 2, 3, 3])
    assert data.settings == {"kind": "sample", "seed": 7}


def test_a_file_of_format_2_opens():
    data = pr.load(Path(__file__).parent / "data" / "format-2.h5")
    assert (data.model, data.lattice) == (None, pr.Lattice((3, 4), boundary="open"))
    assert np.array_equal(data.configurations, np.resize([0, 2, 2, 1, 0], (4, 3, 4, 2)))
    assert {name: values.tolist() for name, values in data.parameters.items()} == {
        "Δ/Ω": [-1, -1, 2, 2],
        "g": [0.5, 1.5, 0.5, 1.5],
    }
    assert data.chain.tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize("spins", ["discrete", "angles", "real"])
def test_snapshots_keep_their_kind_of_spin_and_their_names(tmp_path, spins):
    values = np.random.default_rng(0).integers(0, 3, (6, 4, 5))
    data = pr.Snapshots(values, {"a/b": np.arange(6) - 2, "<T>": 0.5}, spins=spins)
    data.save(tmp_path / "run.h5")
    found = pr.load(tmp_path / "run.h5")
    assert found.geometry == data.geometry
    assert np.array_equal(found.configurations, data.configurations)
    assert list(found.parameters) == ["a/b", "<T>"]


def test_a_part_of_a_file_loads_and_a_later_format_does_not(tmp_path, ising_data):
    ising_data.save(path := tmp_path / "run.h5")
    assert_equal(pr.load(path, between=(1.2, 1.8)), ising_data.at(1.2, 1.8))
    some = pr.load(path, n_samples=10)
    assert np.bincount(some.point).tolist() == [10] * 21
    assert all(
        (ising_data.configurations[ising_data.chain == chain] == spins).all(axis=(1, 2)).any()
        for chain, spins in zip(some.chain, some.configurations, strict=True)
    )
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(ValueError, match="upgrade phaserust"):
        pr.load(path)


@posix_only
@pytest.mark.parametrize("mishap", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
def test_a_failed_save_leaves_the_earlier_file(tmp_path, mishap):
    earlier = pr.sample(pr.Ising(4), 2.0, 10, seed=0)
    earlier.save(tmp_path / "run.h5")
    # Past the limit, a write either fails or kills the process.
    script = f"""
import resource, signal, phaserust as pr, phaserust.data.storage
data = pr.sample(pr.Ising(32), 3.0, 2000)
signal.signal(signal.SIGXFSZ, signal.{mishap})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
try:
    data.save("run.h5")
except OSError:
    raise SystemExit(3)
"""
    assert (subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 3) == (
        mishap == "SIG_IGN"
    )
    assert_equal(pr.load(tmp_path / "run.h5"), earlier)

    assert bool(list(tmp_path.glob("*.partial"))) == (mishap == "SIG_DFL")
    earlier.save(tmp_path / "run.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["run.h5"]


def test_a_save_leaves_the_partial_file_of_a_live_writer(tmp_path):
    with atomic(tmp_path / "run.h5", tidy=True) as partial:
        partial.write_text("later")
        pr.quench(GLASS, 1.0, 2).save(tmp_path / "run.h5")
    assert (tmp_path / "run.h5").read_text() == "later"


@pytest.mark.parametrize("model", [GLASS, pr.XY(4, J=0.7), pr.Potts(4, 3)], ids=str)
@pytest.mark.parametrize("length", [8, 200, 2000])
def test_damage_anywhere_is_refused_or_harmless(tmp_path, model, length):
    data = pr.quench(model, [1.0, 2.0], 10, seed=1)
    data.save(path := tmp_path / "run.h5")
    whole = path.read_bytes()
    for start in range(0, len(whole), max(length // 3, 13)):
        for content in (whole[:start] + bytes(length) + whole[start + length :], whole[:start]):
            path.write_bytes(content)
            try:
                found = pr.load(path)
            except ValueError as error:
                assert "run.h5" in str(error)
            else:
                assert_equal(found, data)


def test_a_chunk_of_zeros_is_refused(tmp_path):
    pr.quench(pr.XY(16), 1.0, 200, sweeps=1).save(path := tmp_path / "run.h5")
    with h5py.File(path) as file:
        chunk = file["configurations"].id.get_chunk_info(1)
    with path.open("r+b") as stream:
        stream.seek(chunk.byte_offset)
        stream.write(bytes(chunk.size))
    with pytest.raises(ValueError, match="damaged"):
        pr.load(path)


def test_a_file_that_a_job_is_writing_is_called_locked(tmp_path):
    pr.quench(GLASS, 1.0, 2).save(path := tmp_path / "run.h5")
    command = [sys.executable, "-c", "import h5py; file = h5py.File('run.h5', 'r+'); input('open\\n')"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        for read in (pr.load, pr.read):
            with pytest.raises(ValueError, match="locked") as caught:
                read(path)
            assert "damaged" not in str(caught.value)
        job.communicate(b"\n")


def test_a_failed_rename_keeps_the_finished_file(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "in use")

    data = pr.quench(GLASS, 1.0, 2)
    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="kept as") as caught:
        patch.setattr(Path, "replace", refuse)
        data.save(tmp_path / "run.h5")
    data.save(tmp_path / "run.h5")
    assert_equal(pr.load(str(caught.value).split("kept as ")[1]), data)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_saving_again_keeps_the_permissions(tmp_path, mode):
    (path := tmp_path / "run.h5").touch()
    path.chmod(mode)
    pr.quench(GLASS, 1.0, 2).save(path)
    assert path.stat().st_mode & 0o777 == mode

"""The command line, as a user runs it."""

import json
import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
from truth import slow

import phaserust as pr
from phaserust.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)

    def run(command, fails=False):
        monkeypatch.setattr(sys, "argv", ["phaserust", *command.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert bool(stopped.value.code) == fails, stopped.value.code
        return stopped.value.code if fails else capsys.readouterr().out

    return run


def test_the_main_job(run, tmp_path):
    found = json.loads(
        run("diagnose ising --size 16 --samples 500 --sizes 8,12,16 --seed 1 --out here --json")
    )
    assert found["peak"]["value"] == pytest.approx(2.3, abs=0.12)
    assert abs(found["transition"]["value"] - 2.2692) < 3 * found["transition"]["error"]
    assert found["learned"] == "energy"
    assert {path.name for path in (tmp_path / "here").iterdir()} == {
        "report.html",
        "curves.png",
        "diagnosis.json",
    }
    assert "add --overwrite" in run("diagnose ising --out here", fails=True)


@pytest.mark.parametrize(
    "model",
    [
        "potts --q 3 --lattice triangular --size 6",
        "heisenberg --lattice cubic --size 4",
        slow("clock --q 5 --lattice honeycomb --size 4"),
        "ising --lattice chain --boundary open",
        slow("baxter-wu --size 6"),
        "blume-capel --D 0.5 --lattice kagome --size 3",
    ],
)
def test_sampling_to_a_file_and_diagnosing_it(run, model):
    run(f"sample {model} -T 0.5:2.5:0.5 --samples 100 --out run.h5 --seed 1")
    assert len(pr.load("run.h5")) == 500
    assert "exists already" in run("sample ising --out run.h5", fails=True)
    assert "One lattice size cannot" in run("diagnose run.h5 --seed 1")


def test_a_users_file_with_a_grid(run, ising_data):
    np.save("spins.npy", ising_data.configurations[::5] > 0)
    found = json.loads(run("diagnose spins.npy --temperatures 1:5:0.2 --network mlp --json --seed 0"))
    assert (found["learned"], found["transition"]) == ("magnetization", None)


def test_a_scan_of_one_coupling_and_a_diagram_of_two(run, tmp_path):
    run("scan ising --size 32 -J -1 --h 0:4.5:0.15 -T 1.5 --samples 300 --seed 1 --out field.h5")
    found = json.loads(run("diagnose field.h5 --seed 1 --json"))
    assert (found["parameter"], found["model"], found["order"]["name"]) == ("h", None, "staggered")
    assert found["peak"]["value"] == pytest.approx(2.7, abs=0.25)
    assert "3 regions" in run(
        "diagnose j1j2 --size 12 --J2 -1.2:0.2:0.2 -T 1:3.4:0.3 --samples 100 --seed 1 --out map"
    )
    assert {path.name for path in (tmp_path / "map").iterdir()} == {
        "report.html",
        "diagram.png",
        "diagram.json",
    }


def test_files_of_several_sizes_along_any_parameter_are_scaled(run):
    grid = np.linspace(0.38, 0.5, 13)
    for side in (8, 12, 16):
        data = pr.scan(lambda K, side=side: pr.Ising(side, K), {"K": grid, "T": 1}, 1500, seed=side)
        np.savez(f"L{side}.npz", spins=data.configurations, K=data.parameters["K"])
    found = json.loads(run("diagnose L8.npz L12.npz L16.npz --parameter K --model none --seed 1 --json"))
    assert abs(found["transition"]["value"] - 0.44069) < 3 * found["transition"]["error"] < 0.03


def test_collapse_of_a_table(run):
    sizes, x = np.repeat([8, 16, 32], 21), np.tile(np.linspace(0.4, 0.6, 21), 3)
    y = np.tanh((x - 0.51) * sizes**0.75) + np.random.default_rng(0).normal(0, 0.005, 63)
    np.savetxt("u.csv", np.column_stack([x, sizes, y, np.full(63, 0.005)]), delimiter=",", header="p,L,U,dU")
    assert "--columns" in run("collapse u.csv", fails=True)
    found = json.loads(run("collapse u.csv --columns L,p,3,dU --json"))["critical"]
    assert abs(found["value"] - 0.51) < 4 * found["error"] < 0.02


def test_measure(run, tmp_path):
    found = json.loads(
        run("measure ising --size 4x6 -J 2 -T 3,5 --update wolff,heat_bath --seed 1 --json --out here")
    )
    exact = pr.exact.kaufman((4, 6), [3, 5], J=2)["energy"]
    assert (np.abs(found["energy"]["value"] - exact) < 5 * np.array(found["energy"]["error"])).all()
    assert len(list((tmp_path / "here").iterdir())) == 3


def test_langevin_never_writes_over_an_earlier_run(run, tmp_path):
    first, second = json.loads(run("langevin --time 1 --runs 4000 --seed 1 --json"))["runs"]
    assert (first["x"]["value"][-1][0], second["x"]["value"][-1][0]) == pytest.approx(
        (0.5045, 0.0033), abs=0.08
    )
    assert "magnetization" in run("langevin xy --size 4 --force exponential --time 0.5 --runs 8")
    assert len(list(tmp_path.glob("results/*/relaxation.png"))) == 2


@pytest.mark.parametrize(
    ("command", "count"),
    [
        pytest.param("paper --size 8 --samples 4000", 23, id="paper"),
        pytest.param("slides --size 3 --samples 100", 11, id="slides"),
    ],
)
def test_reproduce_draws_every_figure(run, tmp_path, command, count):
    run(f"reproduce {command} --out here")
    assert len(list(tmp_path.glob("here/figure-*.png"))) == count
    assert (tmp_path / "here/comparison.md").read_text(encoding="utf-8").count("](figure-") == count


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("diagnose isign", "none of the models ising"),
        ("diagnose missing.npz", "no such file"),
        ("diagnose ising --size 100000", "memory"),
        ("diagnose ising --packed", "applies only to files"),
        ("diagnose potts", "needs q"),
        ("diagnose ising --h 0:1:0.2 -T 1.5,2", "T must have one value or at least four"),
        ("diagnose ising --h 0:1:0.2 --network mlp", "does not apply to a phase diagram"),
        ("measure ising --h 0:1:inf", "first:last:step"),
        ("measure xy --field 1", "takes J, not h"),
        ("measure ising -T 1:2", "first:last:step"),
        ("measure ising -T -1", "must be positive"),
        ("langevin --integrator euler", "diverged"),
    ],
)
def test_bad_input_gives_one_message(run, tmp_path, command, message):
    assert message in run(command, fails=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "script",
    [
        "import phaserust as pr; pr.sample(pr.Ising(4), 2, 5)",
        "from phaserust.cli import app; app(['--help'], standalone_mode=False)",
    ],
)
def test_start_up_loads_neither_scikit_learn_nor_matplotlib(script):
    subprocess.run(
        [
            sys.executable,
            "-c",
            f"{script}; import sys; assert not {{'sklearn', 'matplotlib'}} & set(sys.modules)",
        ],
        check=True,
        capture_output=True,
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_bars_appear_on_a_terminal_and_leave_json_clean():
    screen, terminal = os.openpty()
    command = [
        sys.executable,
        "-m",
        "phaserust",
        "measure",
        "xy",
        "--size",
        "16",
        "--samples",
        "500",
        "--json",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ) as child:
        shown = []
        reader = threading.Thread(
            target=lambda: shown.extend(iter(lambda: os.read(screen, 4096), b"")), daemon=True
        )
        reader.start()
        assert "energy" in json.loads(child.stdout.read())
    assert b"Measuring" in b"".join(shown)


@pytest.mark.parametrize("unit", [1e-21, 1e21])
def test_any_units(run, unit):
    for grid in ("", f"-T {2 * unit}:{3 * unit}:{unit / 2}"):
        found = json.loads(run(f"measure ising --size 4 -J {unit} --samples 2000 --seed 1 --json {grid}"))
        temperatures, energy = np.array(found["temperatures"]) / unit, found["energy"]
        exact = pr.exact.kaufman((4, 4), temperatures[-1:])["energy"]
        assert abs(energy["value"][-1] / unit - exact) < 5 * energy["error"][-1] / unit
    assert temperatures == pytest.approx([2, 2.5, 3])


COMMANDS = ["langevin --time 0.1 --runs 8", "measure ising --size 4 -T 2 --samples 99"]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_that_knows_only_ascii(tmp_path, command):
    arguments = [sys.executable, "-m", "phaserust", *command.split()]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"energy" in subprocess.check_output(arguments, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("command", [*COMMANDS, "diagnose ising --size 6 --samples 50 --no-scaling"])
def test_a_command_saves_before_it_prints(run, tmp_path, monkeypatch, command):
    def refuse(*_, **__):
        raise OSError("the output is closed")

    with monkeypatch.context() as patch:
        patch.setattr("builtins.print", refuse)
        assert "closed" in run(f"{command} --out here", fails=True)
    assert {".json", ".png"} <= {path.suffix for path in (tmp_path / "here").iterdir()}

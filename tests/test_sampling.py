"""`sample`, `quench`, `measure` and data sets."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from truth import assert_mean, assert_within, slow

import phaserust as pr


@pytest.mark.parametrize(
    ("model", "temperatures"),
    [
        (pr.Ising(32), [1.0, 2.0, 2.269, 2.6, 5.0]),
        (pr.XY(12), [0.2, 0.9, 1.1, 1.6]),
        slow(pr.Ising(32), np.linspace(1, 5, 41)),
        slow(pr.XY(32), np.linspace(0.2, 1.6, 15)),
    ],
)
def test_default_samples_are_decorrelated_and_in_equilibrium_from_the_first(model, temperatures):
    data = pr.sample(model, temperatures, 14_000, seed=7)
    for temperature in temperatures:
        own = data.at(temperature)
        follows = own.chain[1:] == own.chain[:-1]
        assert follows.sum() >= 10_000
        for name in ("energy", "magnetization", "signed_magnetization"):
            values = own.observable(name)
            assert abs(np.corrcoef(values[1:][follows], values[:-1][follows])[0, 1]) <= 0.1
            first = values[np.r_[True, ~follows]]
            assert_within(first.mean(), values.mean(), values.std() / np.sqrt(len(first)))
        assert_mean(own.observable("signed_magnetization"), 0)


@pytest.mark.parametrize("side", [12, 37])
def test_temperatures_that_share_a_vector_each_get_their_own_distribution(side):
    temperatures = np.random.default_rng(0).permutation(np.linspace(1.8, 3.4, 60))
    data = pr.sample(pr.Ising(side), temperatures, 200, seed=3)
    assert data.settings["ladder"] is None
    assert len(np.unique(data.chain)) == 60 * 50
    exact = pr.exact.kaufman((side, side), temperatures)
    spread = temperatures * np.sqrt(exact["specific_heat"]) / side
    # [temperature, chain, record], in standard deviations from the exact mean.
    scores = (data.observable("energy").reshape(60, 50, 4) - exact["energy"][:, None, None]) / spread[
        :, None, None
    ]
    assert_within(scores.mean(axis=(1, 2)), 0, np.sqrt(1.3 / 200))
    assert_mean(scores[..., 0], 0)
    assert_within((scores[..., 1:] * scores[..., :-1]).mean(), 0, 1 / np.sqrt(60 * 150), floor=0.05)


@pytest.mark.parametrize("model", [pr.Ising(9, h=0.2), pr.XY(6), pr.Potts(6, 8), pr.Heisenberg(4)], ids=str)
def test_a_seed_gives_the_same_arrays_on_any_number_of_threads(model):
    for call, read in (
        (pr.sample, lambda data: data.configurations),
        (pr.quench, lambda data: data.configurations),
        (pr.measure, lambda stats: stats["energy"].value),
    ):
        first, *others = (read(call(model, [0.9, 2.5], 700, seed=4, n_jobs=jobs)) for jobs in (1, 2, 5))
        assert all(np.array_equal(first, other) for other in others)


def test_clusters_are_left_out_only_where_single_flips_suffice():
    def updates(model, temperatures):
        return [own["update"] for own in pr.sample(model, temperatures, 200, seed=1).settings["chosen"]]

    assert updates(pr.Ising(32), 5.0) == ["metropolis"]
    assert "wolff" in updates(pr.Ising(32), [1.5, *np.linspace(4, 8, 15)])[0]
    bonds = pr.Lattice(32).edges
    diluted = pr.Lattice.from_edges(bonds[np.random.default_rng(1).random(len(bonds)) < 0.4], 1024)
    assert "wolff" in updates(pr.Ising(diluted), 0.4)[0]


def test_streams_do_not_collide():
    both = [pr.sample(pr.Ising(8), [5.0, 5.0], 100, seed=seed).configurations for seed in (0, 1)]
    assert len(np.unique(np.concatenate(both).reshape(400, -1), axis=0)) == 400


def test_the_callers_settings_are_used():
    data = pr.sample(pr.Ising(32), 5.0, 40, "wolff", burn_in=0, spacing=1, seed=0)
    # A few small clusters leave the ordered start nearly whole.
    assert data.observable("magnetization").mean() > 0.8
    assert (data.settings["chosen"][0]["burn_in"], data.settings["chosen"][0]["spacing"]) == (0, 1)


def test_a_pilot_that_fails_names_the_temperature_and_the_remedy():
    with pytest.raises(pr.EquilibrationError, match=r'T = 2\.269.*update="auto"'):
        pr.sample(pr.Ising(48), [4.0, 2.269], 100, "random_metropolis", budget=1500, seed=0)
    with pytest.raises(pr.EquilibrationError, match=r"T = 0\.7"):
        pr.measure(pr.Ising(pr.Lattice(6, "triangular"), J=-1), 0.7, 100, "wolff", budget=2000, seed=0)


def test_a_quench_to_zero_leaves_stripes_a_third_of_the_time():
    walls = pr.quench(pr.Ising(32), 0.0, 4000, sweeps=1500, seed=0).observable("winding_wall")
    # 0.339 holds for straight stripes on a large lattice; a few diagonal ones decay slowly.
    assert_within(walls.mean(), 0.339, np.sqrt(0.339 * 0.661 / 4000), floor=0.02)


def test_a_split_shares_no_chain_and_keeps_every_temperature(ising_data):
    train, test = ising_data.split(0.2, seed=3)
    assert not set(train.chain) & set(test.chain)
    assert np.array_equal(train.temperatures, test.temperatures)
    assert len(test) == pytest.approx(0.2 * len(ising_data), rel=0.1)


def one_chain(count, seed):
    chain, rows = pr.Chains(pr.Ising(4), 2.269, seed=seed), []
    chain.advance(200)
    for _ in range(count):
        chain.advance(1, "random_metropolis")
        rows.append(chain.configurations[0])
    return pr.Dataset(chain.model, rows, 2.269)


def test_one_chain_is_split_into_blocks_with_a_gap():
    train, test = one_chain(2000, 0).hold_out(0, 0.2, 0)
    assert np.abs(np.flatnonzero(train)[:, None] - np.flatnonzero(test)).min() > 5
    assert np.ptp(np.flatnonzero(test)) == test.sum() - 1


def coverage(estimates, truth):
    return np.mean([abs(found.value[0] - truth) < found.error[0] for found in estimates])


@pytest.mark.parametrize(
    "options", [{}, {"update": "metropolis"}, {"update": "metropolis", "burn_in": 500, "spacing": 1}], ids=str
)
def test_error_bars_are_honest(options):
    # Over 1,000 seeds, 60% and 76% are five standard errors from 68%.
    runs = [
        pr.measure(pr.Ising(6), 2.269, 2000, correlations=False, seed=seed, n_jobs=1, **options)
        for seed in range(1000)
    ]
    for name, truth in pr.exact.kaufman(6, 2.269).items():
        assert 0.6 < coverage([stats[name] for stats in runs], truth[0]) < 0.76


def test_error_bars_of_one_correlated_chain_allow_for_the_correlation():
    found = [one_chain(2000, seed).statistics()["energy"] for seed in range(60)]
    assert 0.45 < coverage(found, pr.exact.kaufman(4, 2.269)["energy"][0]) < 0.9


def test_statistics_of_a_data_set_follow_their_definitions(ising_data):
    data = ising_data.at(2.4)
    stats, e, m = data.statistics(), data.observable("energy"), data.observable("magnetization")
    spins = data.configurations.astype(float)
    wave = np.abs((spins * np.exp(2j * np.pi * np.arange(16) / 16)).mean(axis=(1, 2))) ** 2
    expected = {
        "specific_heat": 256 * e.var() / 2.4**2,
        "susceptibility": 256 * m.var() / 2.4,
        "binder": 1 - (m**4).mean() / (3 * (m**2).mean() ** 2),
        "correlation_length": np.sqrt((m**2).mean() / wave.mean() - 1) / (2 * np.sin(np.pi / 16)),
    }
    assert {name: stats[name].value[0] for name in expected} == pytest.approx(expected, rel=1e-4)
    function = stats["correlation_function"]
    assert_within(function.value[0, 3], (spins * np.roll(spins, 3, 2)).mean(), function.error[0, 3])
    assert stats.r_hat[0] < 1.05


def test_statistics_print_plot_and_export(tmp_path):
    stats = pr.measure(pr.XY(6), [0.5, 1.0], 200, seed=0)
    assert "helicity_modulus" in str(stats)
    assert json.loads(stats.to_json())["energy"]["value"] == stats["energy"].value.tolist()
    stats.to_csv(tmp_path / "table.csv")
    assert np.array_equal(
        np.genfromtxt(tmp_path / "table.csv", delimiter=",", names=True)["energy_error"],
        stats["energy"].error,
    )
    assert all(ax.get_ylabel() for ax in stats.plot().axes)


def test_temperatures_that_differ_by_rounding_are_one():
    data = pr.Dataset(pr.Ising(4), np.ones((3, 4, 4)), [1.2, 1.2000000000000002, np.float32(1.2)])
    assert data.temperatures.tolist() == [1.2]
    assert len(pr.sample(pr.Ising(4), np.arange(1, 1.5, 0.1), 10).at(1.2)) == 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pr.sample(pr.Ising(4), -1, 10), "temperatures must be positive"),
        (lambda: pr.sample(pr.Ising(4), 0, 10), "temperatures must be positive"),
        (lambda: pr.measure(pr.XY(4), 1e-7, 10), "single precision"),
        (lambda: pr.sample(pr.Ising(4), [], 10), "temperatures"),
        (lambda: pr.quench(pr.Ising(4), np.nan, 10), "temperatures must be finite"),
        (lambda: pr.Chains(pr.Ising(4), -1), "temperature must be zero or positive"),
        (lambda: pr.Chains(pr.Ising(4), 1, start="hot"), "start must be one of"),
        (lambda: pr.Chains(pr.Ising(4), 1, n_chains=10**12), "n_chains"),
        (lambda: pr.sample(pr.Ising(4), 1, 0), "n_samples must be at least 1"),
        (lambda: pr.sample(pr.Ising(1000), 1, 10**7), "lower n_samples"),
        (lambda: pr.sample(pr.XY(4), 1, 10, "overrelaxation"), "does not sample"),
        (lambda: pr.measure(pr.XY(4), 1, 10, "overrelaxation"), "does not sample"),
        (lambda: pr.sample(pr.Ising(4), 1, 10, seed=-1), "seed"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        call()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    "call",
    [
        "pr.Chains(pr.Ising(64), 2.3, 600).advance(10**9)",
        "pr.Chains(pr.XY(500), 0.9, n_jobs=1).advance(10**9, 'wolff')",
        "pr.measure(pr.XY(64), [0.9, 1.0], 10**8)",
        "pr.langevin.simulate(pr.XY(10), steps=10**9, every=10**9, substeps=1)",
        "pr.MLP(n_steps=10**8).fit(data.configurations, data.temperature > 2)",
        "pr.confusion(data, pr.CNN(n_steps=10**8))",
    ],
)
def test_ctrl_c_stops_a_call_and_the_process_goes_on(call):
    script = f"""
import signal, phaserust as pr
signal.signal(signal.SIGINT, signal.default_int_handler)
data = pr.sample(pr.Ising(8), [1, 2, 3, 4], 100)
{"pr.confusion" if "data" in call else ""}
try:
    print(flush=True)
    {call}
except KeyboardInterrupt:
    print(len(pr.sample(pr.Ising(4), 2, 7)))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0].strip() == "7"
        finally:
            child.kill()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_sample():
    script = """
import os, phaserust as pr
pr.sample(pr.Ising(8), [2, 3], 1000, n_jobs=2)
if os.fork() == 0:
    os._exit(len(pr.sample(pr.Ising(8), [2, 3], 1000, n_jobs=2)) // 100)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 20
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize(("q", "gain"), [(4, 5), slow(8, 12)])
def test_suwa_todo_shortens_the_autocorrelation_time(q, gain):
    found = pr.compare_dynamics(
        pr.Potts(8, q),
        "magnetization_squared",
        1 / np.log(1 + q**0.5),
        updates=["metropolis", "suwa_todo"],
        seed=0,
    )
    assert found["metropolis"].time.value > gain * found["suwa_todo"].time.value
    assert found["suwa_todo"].per_second.value > 0


@pytest.mark.parametrize(
    ("model", "temperature", "exact"),
    [(pr.Ising((8,)), 1.0, [27.80, 2.43]), (pr.Ising(3), 2.269185, [42.57, 6.49])],
)
def test_skewed_detailed_balance_has_the_exact_times(model, temperature, exact):
    updates = [pr.Update("skewed", skew=skew) for skew in (0, 0.9)]
    found = pr.compare_dynamics(model, "signed_magnetization", temperature, updates=updates, seed=0)
    assert [row.time.value for row in found.values()] == pytest.approx(exact, rel=0.1)

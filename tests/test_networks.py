"""The networks, and the tools that open them."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import phaserust as pr
from phaserust import inspection, plots
from phaserust.networks.layers import Batch, Layers
from phaserust.networks.patches import unfold

T_C = 2.269


def trained(network, data, transition):
    train, test = data.split()
    network.set_params(model=data.model, random_state=0).fit(
        train.configurations, train.temperature > transition
    )
    return network, test, network.score(test.configurations, test.temperature > transition)


def ceiling(data, transition, name="energy"):
    curve = pr.threshold_curve(data, name)
    return curve.accuracy[np.abs(curve.guesses - transition).argmin()]


@given(
    seed=st.integers(0, 10**6),
    pooled=st.booleans(),
    periodic=st.booleans(),
    exclusive=st.booleans(),
    axes=st.integers(1, 3),
    size=st.integers(1, 3),
)
def test_gradients_agree_with_finite_differences(seed, pooled, periodic, exclusive, axes, size):
    rng = np.random.default_rng(seed)
    patches = unfold(rng.normal(size=(5, 2, *[4] * axes)), size, periodic).astype(float)
    layers = Layers((3, patches.shape[1]), None if pooled else patches.shape[2], 4, 3, np.float64)
    layers.flat[:] = rng.normal(size=layers.flat.size) * 0.3
    targets = np.eye(3)[rng.integers(3, size=5)]

    def loss(weights):
        kernels, hidden, hidden_bias, output, output_bias = layers.split(weights)
        responses = np.maximum(kernels @ patches, 0)
        if pooled:
            received = responses.mean(axis=2) @ hidden[0].T
        else:
            received = np.einsum("nkp,khp->nh", responses, hidden)
        logits = np.maximum(received + hidden_bias, 0) @ output.T + output_bias
        norm = np.logaddexp.reduce(logits, axis=1).sum() if exclusive else np.logaddexp(0, logits).sum()
        return (norm - (logits * targets).sum()) / 5

    gradient = np.empty_like(layers.flat)
    layers.gradient(Batch(patches), targets, exclusive, gradient)
    for index in rng.choice(len(gradient), 15), np.arange(6), np.arange(-6, 0):
        shift = np.zeros(len(gradient))
        shift[index] = rng.normal(size=len(index)) * 1e-7
        assert (loss(layers.flat + shift) - loss(layers.flat - shift)) / 2 == pytest.approx(
            gradient @ shift, rel=1e-4, abs=1e-13
        )


def test_centring_changes_no_output_and_is_undone():
    rng = np.random.default_rng(0)
    batch, layers = (
        Batch(unfold(rng.normal(size=(5, 2, 4, 4)), 2, True)),
        Layers((3, 9), None, 4, 3, np.float64),
    )
    layers.flat[:] = before = rng.normal(size=layers.flat.size)
    expected = layers.activations(layers.features(batch))
    layers.centre_on(batch)
    assert layers.features(batch).mean(axis=1) == pytest.approx(0, abs=1e-12)
    assert layers.activations(layers.features(batch)) == pytest.approx(expected)
    layers.centre_on(None)
    assert layers.flat == pytest.approx(before)


def test_four_hidden_units_learn_the_magnetisation(ising_data):
    network, test, score = trained(pr.MLP(4), ising_data, 2.3)
    assert score > ceiling(ising_data, 2.3, "magnetization") - 0.015
    assert inspection.activations(network, test.configurations, "signed_magnetization").r_squared.min() > 0.9
    maps = inspection.weight_maps(network)
    assert maps.maps.shape == (4, 1, 16, 16)
    by_hand = np.einsum("nyx,uyx->nu", test.configurations, maps.maps[:, 0]) + maps.biases
    assert network.activations(test.configurations) == pytest.approx(by_hand, abs=1e-3)
    found = inspection.correctness(
        network, test.configurations, test.temperature > 2.3, "energy", test.temperature
    )
    assert found.correct.mean() == score
    assert plots.correctness(found).get_xlabel() == "energy per site"
    assert len(plots.weight_maps_figure(maps).axes) == 5


@pytest.mark.parametrize("pooling", ["mean", None])
def test_a_cnn_learns_the_energy(ising_data, pooling):
    network, test, score = trained(pr.CNN(pooling=pooling), ising_data, 2.3)
    assert score > ceiling(ising_data, 2.3) - 0.012
    X = test.configurations[::10]
    parts = inspection.partial_activations(network, X, 2)
    assert parts["total"] == pytest.approx(network.activations(X)[:, 2], abs=1e-3)
    kernels = inspection.kernels(network)
    by_hand = sum(
        kernels.weights[:, 0, y, x, None, None] * np.roll(X[-1], (-y, -x), (0, 1))
        for y, x in np.ndindex(2, 2)
    )
    assert inspection.kernel_response(network, X[-1]) == pytest.approx(
        by_hand + kernels.biases[:, None, None], abs=1e-5
    )
    if pooling:
        assert network.decision_function(np.roll(X, (3, 5), (1, 2))) == pytest.approx(
            network.decision_function(X), abs=1e-3
        )
        larger = pr.sample(pr.Ising(37), [1.8, 3.0], 50, seed=0)
        assert network.score(larger.configurations, larger.temperature > T_C) == 1


def test_raw_angles_need_differences_and_corrections(xy_data):
    network, test, score = trained(pr.CNN(12), xy_data, 0.95)
    assert score > ceiling(xy_data, 0.95) - 0.025
    assert inspection.activations(network, test.configurations).r_squared.max() > 0.8
    assert {"difference", "correction"} <= set(inspection.kernels(network).roles)


@pytest.mark.parametrize(
    ("model", "cold", "hot"),
    [
        (pr.Ising((40,)), 0.4, 5),
        (pr.Ising((4, 4, 4)), 3, 8),
        (pr.Ising(pr.Lattice(6, boundary="open")), 1, 6),
        (pr.Ising(6, J=-1), 1.5, 5),
        (pr.Ising(pr.Lattice(6, "triangular")), 2.5, 7),
        (pr.XY(pr.Lattice(4, "honeycomb")), 0.15, 2),
        (pr.Potts(6, 4), 0.6, 1.6),
        (pr.Clock(6, 6), 0.4, 2.5),
        (pr.Heisenberg((4, 4, 4)), 0.7, 3),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "network", [pr.MLP(12), pr.CNN(n_steps=500), pr.CNN(pooling=None, n_steps=400)], ids=repr
)
def test_every_model_has_an_encoding(network, model, cold, hot):
    assert trained(clone(network), pr.sample(model, [cold, hot], 500, seed=0), (cold + hot) / 2)[2] > 0.9


@pytest.mark.parametrize("network", [pr.MLP(), pr.CNN(n_steps=200)], ids=repr)
def test_they_are_scikit_learn_classifiers(ising_data, network):
    data = ising_data[::10]
    X, y = (
        data.configurations.reshape(len(data), -1),
        np.array(["cold", "warm", "hot"])[np.digitize(data.temperature, [1.9, 2.9])],
    )
    pipeline = make_pipeline(
        FunctionTransformer(), clone(network).set_params(model=data.model, random_state=0)
    )
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__n_hidden": [4, 8]}, cv=GroupKFold(2)).fit(
        X, y, groups=data.chain
    )
    assert search.best_score_ > 0.7
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert np.array_equal(copy.classes_[copy.predict_proba(X).argmax(axis=1)], search.predict(X))
    assert np.array_equal(clone(copy).fit(X, y).predict(X), search.predict(X))


@pytest.mark.parametrize("kind", [pr.MLP, pr.CNN])
def test_bad_input_and_failed_training_are_refused(ising_data, kind):
    X, y = ising_data.configurations[::10], ising_data.temperature[::10] > T_C
    with pytest.raises(ValueError, match="only one class"):
        kind().fit(X, np.ones(len(X)))
    with pytest.raises(ValueError, match="NaN"):
        kind().fit(X * np.nan, y)
    with pytest.raises(ValueError, match="do not fit"):
        kind(model=pr.Ising(8)).fit(X, y)
    with pytest.raises(pr.TrainingError, match="threshold"):
        kind(model=ising_data.model, alpha=1e4, n_steps=300, random_state=0).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "network", "least"),
    [
        (pr.sample, pr.MLP(4), 98.4),
        (pr.quench, pr.MLP(4), 96.0),
        (pr.quench, pr.MLP(16), 97.7),
        (pr.quench, pr.MLP(64), 98.1),
        (pr.quench, pr.CNN(pooling=None), 98.6),
        (pr.quench, pr.CNN(), 98.8),
        (None, pr.CNN(12), 98.0),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_accuracy_at_the_papers_size(make, network, least):
    scores = []
    for seed in (1, 2, 3):
        data = (
            make(pr.Ising(32), np.linspace(1, 5, 41), 1220, seed=seed)
            if make
            else pr.sample(pr.XY(32), np.linspace(0.2, 1.6, 29), 1725, seed=seed)
        )
        (train, test), transition = data.split(seed=seed), T_C if make else 0.893
        fitted = (
            clone(network)
            .set_params(model=data.model, random_state=seed)
            .fit(train.configurations, train.temperature > transition)
        )
        scores.append(100 * fitted.score(test.configurations, test.temperature > transition))
    print(f"accuracy {np.mean(scores):.2f} {getattr(make, '__name__', 'XY')} {network}")
    # Two standard errors of 30,000 held-out samples.
    assert np.mean(scores) > least - 2 * np.sqrt(least * (100 - least) / 30_000)

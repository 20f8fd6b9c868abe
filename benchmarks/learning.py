"""The CNN beside the same network in PyTorch, and the whole Ising job."""

import itertools

import torch
from runs import EACH, GRID, MODEL, mcising_data_set
from timing import Row, elapsed, per_step

import phaserust as pr


def _torch_step(data, batch, layout):
    """Seconds for each sample, with the convolution done in one of three ways."""
    inputs = torch.from_numpy(data.configurations[::10, None]).float()
    padded = torch.nn.functional.pad(inputs, (0, 1, 0, 1), mode="circular")
    labels = torch.from_numpy(data.temperature[::10, None] > 2.269).float()
    first = torch.nn.Conv2d(1, 8, 2)
    if layout == "patches":
        padded, first = (
            torch.nn.functional.unfold(padded, 2).transpose(1, 2).contiguous(),
            torch.nn.Linear(4, 8),
        )
    network = torch.nn.Sequential(
        first,
        torch.nn.ReLU(inplace=True),
        torch.nn.Flatten(),
        torch.nn.Linear(8192, 16),
        torch.nn.ReLU(),
        torch.nn.Linear(16, 1),
    )
    if layout == "channels last":
        first.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, weight_decay=1e-4, fused=True)

    def train(steps):
        for _ in range(steps):
            rows = torch.randint(len(labels), (batch,))
            optimiser.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                network(padded[rows]), labels[rows]
            ).backward()
            optimiser.step()

    train(5)
    return per_step(train) / batch


def networks():
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    data = pr.sample(MODEL, GRID, EACH, seed=1)
    theirs = min(
        _torch_step(data, *choice)
        for choice in itertools.product((32, 64, 128, 256), ("plain", "channels last", "patches"))
    )

    # Neither side applies symmetries. Only ours unfolds the patches afresh for each batch.
    def fit(steps):
        pr.CNN(pooling=None, model=MODEL, n_steps=steps, symmetries=False, random_state=0).fit(
            data.configurations, data.temperature > 2.269
        )

    ours = (elapsed(lambda: fit(2500), 2) - elapsed(lambda: fit(500), 2)) / (2000 * 60)
    yield Row("Training the dense CNN, for each sample", "PyTorch", ours, theirs)
    # Each of its networks gets the five epochs that our dense one needs.
    job = elapsed(lambda: pr.diagnose(pr.sample(MODEL, GRID, EACH, seed=1, n_jobs=1), n_jobs=1).verdict, 2)
    yield Row(
        "Sample, confusion at 40 T* and verdict",
        "mcising + PyTorch",
        job,
        mcising_data_set() + 40 * 5 * 40_000 * theirs,
    )

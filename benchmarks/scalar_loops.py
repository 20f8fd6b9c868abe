"""The loops that a physicist would write for one model: Numba, with tables of chances and of wrapped
indices, a generator inlined, and no branch on a coin flip."""

import numba
import numpy as np
from timing import per_step

U = np.uint64


@numba.njit(inline="always")
def _next(state):
    """SplitMix64: the new state and 64 random bits."""
    state += U(0x9E3779B97F4A7C15)
    bits = (state ^ (state >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return state, bits ^ (bits >> U(31))


def _limits(changes, temperature):
    return (np.exp(-np.maximum(changes, 0) / temperature) * 2**32).astype(U)


@numba.njit
def _j1_j2(s, up, down, limits, state, sweeps):
    for _ in range(sweeps):
        for y in range(len(s)):
            row, above, below = s[y], s[up[y]], s[down[y]]
            for x in range(len(s)):
                near = above[x] + below[x] + row[up[x]] + row[down[x]]
                far = above[up[x]] + above[down[x]] + below[up[x]] + below[down[x]]
                state, bits = _next(state)
                row[x] *= 1 - 2 * ((bits >> U(32)) < limits[U(row[x] * near + 4), U(row[x] * far + 4)])


@numba.njit
def _baxter_wu(s, up, down, limits, state, sweeps):
    for _ in range(sweeps):
        for y in range(len(s)):
            row, above, below = s[y], s[up[y]], s[down[y]]
            for x in range(len(s)):
                a, b, c = row[up[x]], above[up[x]], above[x]
                d, e, f = row[down[x]], below[down[x]], below[x]
                field = b * (a + c) + d * (c + e) + f * (e + a)
                state, bits = _next(state)
                row[x] *= 1 - 2 * ((bits >> U(32)) < limits[U(row[x] * field + 6)])


@numba.njit
def _gauge(s, staples, limits, state, sweeps):
    for _ in range(sweeps):
        for link in range(len(s)):
            field = 0
            for k in range(4):
                field += s[staples[link, k, 0]] * s[staples[link, k, 1]] * s[staples[link, k, 2]]
            state, bits = _next(state)
            s[link] *= 1 - 2 * ((bits >> U(32)) < limits[U(s[link] * field + 4)])


@numba.njit
def _blume_capel(s, up, down, others, limits, state, sweeps):
    for _ in range(sweeps):
        for y in range(len(s)):
            row, above, below = s[y], s[up[y]], s[down[y]]
            for x in range(len(s)):
                field = above[x] + below[x] + row[up[x]] + row[down[x]]
                state, bits = _next(state)
                old, pick = U(row[x] + 1), bits & U(1)
                accepted = (bits >> U(32)) < limits[old, pick, U(field + 4)]
                row[x] += accepted * (others[old, pick] - row[x])


@numba.njit
def _potts(s, up, down, others, limits, state, sweeps):
    for _ in range(sweeps):
        for y in range(len(s)):
            row, above, below = s[y], s[up[y]], s[down[y]]
            for x in range(len(s)):
                state, bits = _next(state)
                old, lost = row[x], 4
                new = others[U(old), bits & U(1)]
                for other in (above[x], below[x], row[up[x]], row[down[x]]):
                    lost += np.int64(other == old) - np.int64(other == new)
                row[x] += ((bits >> U(32)) < limits[U(lost)]) * (new - old)


@numba.njit
def _potts_wolff(s, neighbours, limit, state, steps):
    stack = np.empty(len(s) + 1, np.uint32)
    for _ in range(steps):
        state, bits = _next(state)
        stack[0], top = ((bits >> U(32)) * U(len(s))) >> U(32), 1
        old = s[stack[0]]
        s[stack[0]] = new = (old + 1 + np.int8(bits & U(1))) % 3
        while top:
            top -= 1
            for other in neighbours[stack[top]]:
                state, bits = _next(state)
                if s[other] == old and (bits >> U(32)) < limit:
                    s[other], stack[top] = new, other
                    top += 1


def _staples(model):
    found = [[] for _ in range(model.n_sites)]
    for product in model.products:
        for links in model.placed(product)[1].tolist():
            for link in links:
                found[link].append([other for other in links if other != link])
    return np.array(found, np.uint32)


def numba_step(model, update, temperature, start):
    """Seconds for one step of one chain."""
    spins, side = start.astype(np.int8), model.lattice.cells[0]
    up, down = (np.roll(np.arange(side, dtype=np.uint32), shift) for shift in (-1, 1))
    fields, options = np.arange(-4, 5), np.array([[1, 2], [0, 2], [0, 1]], np.int8)
    if update == "wolff":
        sites = np.arange(side**2, dtype=np.uint32).reshape(side, side)
        neighbours = np.stack([np.roll(sites, step, axis).ravel() for step in (1, -1) for axis in (0, 1)], 1)
        loop, arguments = _potts_wolff, (spins.ravel(), neighbours, U(-np.expm1(-1 / temperature) * 2**32))
    elif model.name == "j1j2":
        changes = 2 * (model.J1 * fields[:, None] + model.J2 * fields)
        loop, arguments = _j1_j2, (spins, up, down, _limits(changes, temperature))
    elif model.name == "baxter_wu":
        loop, arguments = _baxter_wu, (spins, up, down, _limits(2.0 * np.arange(-6, 7), temperature))
    elif model.name == "gauge":
        loop, arguments = _gauge, (spins.ravel(), _staples(model), _limits(2.0 * fields, temperature))
    elif model.name == "potts":
        loop, arguments = _potts, (spins, up, down, options, _limits(1.0 * fields, temperature))
    else:
        old, new = np.arange(-1, 2)[:, None, None], options[..., None] - 1
        changes = (old - new) * fields + model.D * (new**2 - old**2)
        loop, arguments = _blume_capel, (spins, up, down, options - np.int8(1), _limits(changes, temperature))
    loop(*arguments, U(0), 1)
    return per_step(lambda steps: loop(*arguments, U(steps), steps))

"""flock_checks.py CHECK: compares the Vicsek model, the measures and ensembles with NumPy."""

import subprocess
import sys

import numpy as np
from job_checks import distances_between
from numpy.testing import assert_allclose, assert_array_equal

SPEED = 0.03


def simulate(*options, output="out.npy"):
    subprocess.run(["boids-sim", "-q", *map(str, options), "-o", output], check=True)
    return np.load(output) if output.endswith(".npy") else np.genfromtxt(output, delimiter=",", names=True, ndmin=1)


def unit(vectors):
    """A zero stays zero."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)


def save_start(positions, velocities):
    state = np.hstack([positions, velocities]).astype(np.float32)
    np.save("start.npy", state)
    return np.hsplit(state.astype(float), 2)


def random_start(count, dims, extent, speed=SPEED):
    random = np.random.default_rng(count + dims)
    return save_start(random.uniform(-extent, extent, (count, dims)), speed * unit(random.normal(size=(count, dims))))


def vicsek_step(dims, *options):
    return np.hsplit(simulate("start.npy", "--model", "vicsek", "--dims", dims, "--steps", 1, *options), 2)


def one_step():
    for dims, count, extent, radius, speed, boundary in [
        (2, 400, 5, 1, SPEED, "periodic"),
        (3, 900, 3, 1, SPEED, "periodic"),
        (2, 2000, 2, 2, 0.5, "periodic"),
        (3, 700, 40, 7.5, 2, "periodic"),
        (2, 500, 6, 1, 0.1, "wrap"),
        (3, 1, 5, 1, SPEED, "periodic"),
    ]:
        period = 2 * extent * (boundary == "periodic")
        positions, velocities = random_start(count, dims, extent, speed)
        options = "--extent", extent, "--radius", radius, "--speed", speed, "--boundary", boundary
        moved, turned = vicsek_step(dims, *options)
        distances = distances_between(positions, positions, period)
        sums = (distances < radius) @ velocities
        # Rounding decides a pair at the very radius, and the direction of a sum that nearly cancels.
        is_sure = (abs(distances / radius - 1).min(1) > 1e-5) & (np.linalg.norm(sums, axis=1) > speed / 5)
        assert is_sure.mean() > 0.85
        assert_allclose(turned[is_sure], speed * unit(sums)[is_sure], rtol=0, atol=1e-4 * speed)

        expected = positions + velocities
        beyond = np.sign(expected) * (abs(expected) > extent)
        expected = expected - beyond * period if period else np.where(beyond, -beyond * extent, expected)
        assert_allclose(moved, expected, rtol=0, atol=1e-6 * extent)


def assert_uniform(shares):
    """By the distance of Kolmogorov and Smirnov, which chance exceeds once in a thousand."""
    assert shares.min() > -1e-3
    assert shares.max() < 1 + 1e-3
    assert abs(np.sort(shares) - np.linspace(0, 1, len(shares))).max() < 1.95 / np.sqrt(len(shares))


def turns_to_shares(radians):
    return radians / (2 * np.pi) % 1


def noise():
    """With so small a radius nearly every boid is alone, and its turn is the noise."""
    for width in 0.5, 3, 2 * np.pi:
        options = "--extent", 50, "--radius", 1e-3, "--noise", width
        _, before = random_start(20000, 2, 50)
        _, after = vicsek_step(2, *options)
        assert_uniform(np.angle((after @ [1, 1j]) / (before @ [1, 1j])) / width + 0.5)

        _, before = random_start(20000, 3, 50)
        _, after = vicsek_step(3, *options)
        assert_allclose(np.linalg.norm(after, axis=1), SPEED, rtol=1e-6)
        assert_uniform((1 - (unit(before) * unit(after)).sum(1)) / (1 - np.cos(width / 2)))
        across = unit(np.cross(before, [1, 2, 3]))
        sides = np.arctan2((after * across).sum(1), (after * np.cross(unit(before), across)).sum(1))
        assert_uniform(turns_to_shares(sides))


def random_headings():
    for dims in 2, 3:
        velocities = simulate("--model", "vicsek", "--dims", dims, "-n", 20000, "--steps", 0)[:, dims:]
        assert_allclose(np.linalg.norm(velocities, axis=1), SPEED, rtol=1e-6)
        assert_uniform(turns_to_shares(np.arctan2(velocities[:, 0], velocities[:, 1])))
    assert_uniform((velocities[:, 2] / SPEED + 1) / 2)


def order_falls_with_noise():
    """The expected values are of an independent simulation in NumPy. Each margin is several times a run's scatter."""
    flock = "--model", "vicsek", "--dims", 2, "-n", 400, "--extent", 5, "--steps", 4000
    found = simulate(*flock, "--vary", f"noise=1,2,5,{2 * np.pi}", output="out.csv")["polarisation"]
    assert np.all(abs(found - [0.946, 0.798, 0.067, 0.0444]) < [0.015, 0.06, 0.01, 0.002]), found


def count_groups(are_linked):
    labels = np.arange(len(are_linked))
    while not np.array_equal(labels, lowest := np.where(are_linked, labels, len(labels)).min(1)):
        labels = lowest
    return len(set(labels))


def milling_of(positions, velocities):
    offsets, headings = (
        np.pad(unit(vectors), [(0, 0), (0, 3 - vectors.shape[1])])
        for vectors in (positions - positions.mean(0), velocities)
    )
    return np.linalg.norm(np.cross(offsets, headings).mean(0))


def last_log_row(*options):
    state = simulate(*options, "--measure", "nearest,milling,groups", "--log", "log.csv").astype(float)
    log = np.genfromtxt("log.csv", delimiter=",", names=True, ndmin=1)
    assert log.dtype.names[-4:] == ("mean_neighbours", "nearest", "milling", "groups")
    return *np.hsplit(state, 2), log[-1]


def measures():
    for dims, extent, boundary, model, radius in [
        (3, 30, "wrap", "boids", 5),
        (2, 60, "periodic", "boids", 5),
        (2, 12, "periodic", "vicsek", 1),
        (3, 6, "reflect", "vicsek", 1),
    ]:
        options = "--dims", dims, "--extent", extent, "--boundary", boundary, "--model", model
        positions, velocities, row = last_log_row("-n", 500, "--steps", 7, *options)
        distances = distances_between(positions, positions, 2 * extent * (boundary == "periodic"))
        assert 1 < row["groups"] == count_groups(distances <= radius)
        assert_allclose(row["nearest"], np.sort(distances)[:, 1].mean(), rtol=1e-5)
        assert_allclose(row["milling"], milling_of(positions, velocities), atol=1e-5)


def a_mill_across_the_faces():
    around = np.exp(2j * np.pi * np.arange(200) / 200)
    for centre in 0, 20 + 20j, 19 - 3j:
        ring = centre + 6 * around
        positions = (np.column_stack([ring.real, ring.imag]) + 20) % 40 - 20
        save_start(positions, np.column_stack([-around.imag, around.real]))
        *_, row = last_log_row("start.npy", "--model", "vicsek", "--dims", 2, "--extent", 20, "--steps", 1)
        assert row["milling"] > 0.999
        assert row["groups"] == 1


def ensembles():
    """Each row is compared with the log of the same run alone."""
    random_start(150, 3, 8, 1)
    for flock, option, values, spelled in [
        (["--model", "vicsek", "--dims", 2, "-n", 90, "--extent", 4], "noise", [0, 1.5, 3], "--noise={}"),
        (["--model", "vicsek", "--extent", 2, "--noise", 1], "n", [20, 70], "-n{}"),
        (["start.npy", "--extent", 8, "--noise", 0.1], "alignment-weight", [0.1, 0.5], "--alignment=5,{}"),
    ]:
        common = *flock, "--steps", 21, "--measure", "groups,milling,nearest"
        varied = f"{option}={values[0]}:{values[-1]}:{len(values)}"
        rows = simulate(*common, "--seed", 5, "--runs", 2, "--vary", varied, output="runs.csv")
        assert_array_equal(rows[rows.dtype.names[0]], np.repeat(values, 2))
        assert_array_equal(rows["seed"], [5, 6] * len(values))
        for value, row in zip(np.repeat(values, 2), rows, strict=True):
            simulate(*common, "--seed", int(row["seed"]), spelled.format(value), "--log", "log.csv")
            second_half = np.genfromtxt("log.csv", delimiter=",", names=True)[10:]
            for name in "polarisation", "groups", "milling", "nearest":
                assert_allclose(row[name], second_half[name].mean(), rtol=1e-5, atol=1e-6)
                assert_allclose(row[f"{name}_sd"], second_half[name].std(), rtol=1e-3, atol=1e-6)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

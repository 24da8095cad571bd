"""What the tests of the Python package share. They run on the device that POINTKIT_DEVICE names."""

import subprocess

import numpy as np


def awkward_clouds(count=400):
    random = np.random.default_rng(7)
    uniform = random.random((count, 3))
    yield "uniform", uniform
    yield "one dimension", uniform[:, :1]
    yield "40 dimensions", random.normal(size=(count, 40)) / 40
    yield "a lattice", np.floor(uniform * 6) / 8
    yield "duplicates", np.tile(uniform[:9], (count // 9, 1))
    yield "a survey", uniform + 5e6
    yield "an outlier", np.vstack([uniform, [1e9, 0, 0]])
    yield "two points", uniform[:2]


def command(tool, *arguments):
    """What a command writes, for comparing with the package."""
    subprocess.run([tool, "-q", *map(str, arguments), "-o", "out.npy"], check=True)
    return np.load("out.npy")


def assert_same(found, expected, rtol=0):
    """In type, shape and dtype too."""
    assert type(found) is type(expected), (type(found), type(expected))
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), (found, expected)
    if rtol:
        np.testing.assert_allclose(found, expected, rtol)
    else:
        np.testing.assert_array_equal(found, expected)

"""filter_checks.py CHECK [ARGUMENT]: compares points-filter with NumPy, which here meets every pair of points."""

import subprocess
import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def run(*arguments):
    subprocess.run(["points-filter", "-q", *map(str, arguments)], check=True)


def awkward_clouds():
    random = np.random.default_rng(1)
    even = random.random((700, 3)) * 10
    yield even
    yield np.concatenate([even[:300], even[:100], even[:20], [[1e4, 0, 0]]])
    yield even * 3 + [500000, 5400000, 100]
    yield random.integers(-4, 4, (500, 2)).astype(float)
    yield random.normal(size=(300, 1))
    yield random.normal(size=(400, 12))


def distances_among(points, period=0):
    offsets = points[:, None] - points
    if period:
        offsets -= period * np.round(offsets / period)
    distances = np.sqrt(np.square(offsets).sum(2))
    np.fill_diagonal(distances, np.inf)
    return distances


def marks_of(points, *steps):
    np.save("points.npy", points)
    run("points.npy", *steps, "--mark", "ok", "-o", "marked.npy")
    return np.load("marked.npy")["ok"] == 1


def inliers(points, k, deviations, period=0):
    means = np.sort(distances_among(points, period))[:, : min(k, len(points) - 1)].mean(1)
    return means <= means.mean() + deviations * means.std(ddof=1)


def outliers():
    for points in awkward_clouds():
        for k, deviations, period in (1, 0.5, 0), (8, 1, 0), (1000, 1, 0), (5, 1, 7):
            found = marks_of(points, "--outliers", f"{k},{deviations}", "--period", period)
            assert_array_equal(found, inliers(points, k, deviations, period))


def isolated():
    for points in awkward_clouds():
        for radius, least, period in (0, 1, 0), (1, 3, 0), (3, 10, 0), (1, 8, 7):
            expected = (distances_among(points, period) <= radius).sum(1) >= least
            assert_array_equal(marks_of(points, "--isolated", f"{radius},{least}", "--period", period), expected)


def voxels_of(points, side):
    """Each cube's winner, in rising order, and its mean."""
    sides = points.astype(float) / side
    from_centre = sum(np.square(column - np.floor(column) - 0.5) for column in sides.T)
    cubes = {}
    for row, cube in enumerate(map(tuple, np.floor(sides))):
        cubes.setdefault(cube, []).append(row)
    means = {rows[from_centre[rows].argmin()]: points[rows].astype(float).mean(0) for rows in cubes.values()}
    return sorted(means), np.array([means[row] for row in sorted(means)])


def voxels():
    for cloud in awkward_clouds():
        for side, precision in (0.7, np.float64), (2, np.float32), (1e6, np.float64):
            points = cloud.astype(precision)
            winners, means = voxels_of(points, side)
            assert_array_equal(np.flatnonzero(marks_of(points, "--voxel", side)), winners)
            run("points.npy", "--voxel", side, "--centroids", "-o", "means.npy")
            found = np.load("means.npy")
            assert found.dtype == precision
            assert_allclose(found.reshape(means.shape), means, rtol=8 * np.finfo(precision).eps, atol=1e-12)


def steps_in_turn():
    points = next(awkward_clouds())
    left = np.flatnonzero(points[:, 2] <= 8)
    left = left[inliers(points[left], 6, 1)]
    left = left[voxels_of(points[left], 2)[0]]
    assert_array_equal(np.flatnonzero(marks_of(points, "--where", "3=:8", "--outliers", "6,1", "--voxel", 2)), left)


def las_records():
    import laspy

    cloud = laspy.create(point_format=3)
    cloud.header.scales = [0.001] * 3
    cloud.header.offsets = [500000, 5400000, 0]
    cloud.x, cloud.y, cloud.z = (next(awkward_clouds()) + cloud.header.offsets).T
    cloud.classification = np.arange(700) % 8
    cloud.gps_time = np.arange(700)
    cloud.write("in.las")
    left = np.flatnonzero(np.array(cloud.classification) != 7)
    winners, means = voxels_of(cloud.xyz[left], 2)

    run("in.las", "--where", "Classification!=7", "--voxel", 2, "-o", "out.las")
    assert_array_equal(laspy.read("out.las").points.array, cloud.points.array[left[winners]])
    run("in.las", "--where", "classification=0:6", "--voxel", 2, "--centroids", "-o", "out.las")
    moved = laspy.read("out.las")
    assert_allclose(moved.xyz, means, rtol=0, atol=0.000501)
    assert_array_equal(moved.gps_time, left[winners])
    assert_array_equal(moved.header.mins, moved.xyz.min(0))
    for row in range(20):
        run("in.las", "--where", f"z={cloud.z[row]:.3f}", "--where", "3=0:", "-o", "out.las")
        assert row in laspy.read("out.las").gps_time
    run("in.las", "--where", "classification=2", "--mark", "ground", "-o", "out.las")
    assert_array_equal(laspy.read("out.las").ground, np.array(cloud.classification) == 2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

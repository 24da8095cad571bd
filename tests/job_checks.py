"""job_checks.py CHECK: compares the jobs on neighbours with brute force in NumPy, and with their peers."""

import subprocess
import sys
from collections import Counter

import numpy as np
from filter_checks import awkward_clouds
from numpy.testing import assert_allclose, assert_array_equal

EARTH = 6371008.8
SHAPES = "normal,curvature,linearity,planarity,verticality,plane-distance"


def run(tool, *arguments):
    subprocess.run([tool, "-q", *map(str, arguments)], check=True)


def query(points, queries, *options):
    """Without queries, the points are searched among themselves."""
    np.save("points.npy", points)
    if queries is not None:
        np.save("queries.npy", queries)
    run("kdtree-query", "points.npy", "--self" if queries is None else "queries.npy", *options, "-o", "out.npy")
    return np.load("out.npy")


def offsets_between(queries, points, period=0):
    offsets = points.astype(float) - queries[:, None]
    return offsets - period * np.round(offsets / period) if period else offsets


def distances_between(queries, points, period=0):
    return np.sqrt(np.square(offsets_between(queries, points, period)).sum(2))


def neighbour_lists(distances, is_self, k=None, radius=np.inf):
    for row, line in enumerate(distances):
        order = np.argsort(line, kind="stable")
        yield order[(line[order] <= radius) & ((order != row) | (not is_self))][:k]


def search_options(k, radius, period=0):
    return (["-k", k] if k else []) + (["-r", radius] if np.isfinite(radius) else []) + ["--period", period]


def places(count, seed):
    random = np.random.default_rng(seed)
    spread = np.column_stack([random.uniform(-180, 360, count), np.degrees(np.arcsin(random.uniform(-1, 1, count)))])
    return np.concatenate([spread, [10, 50] + random.normal(0, 1e-5, (count // 10, 2))])


def arcs_between(a, b):
    """By Vincenty's formula for a sphere, which keeps its digits at any distance."""
    east = np.radians(b[:, 0] - a[:, :1])
    north_a, north_b = np.radians(a[:, 1:]), np.radians(b[:, 1])
    across = np.cos(north_b) * np.sin(east)
    along = np.cos(north_a) * np.sin(north_b) - np.sin(north_a) * np.cos(north_b) * np.cos(east)
    inward = np.sin(north_a) * np.sin(north_b) + np.cos(north_a) * np.cos(north_b) * np.cos(east)
    return EARTH * np.arctan2(np.hypot(across, along), inward)


def cosines_between(a, b):
    return 1 - (a / np.linalg.norm(a, axis=1, keepdims=True)) @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T


# ---- Fields ----


def shape_of(offsets, viewpoint):
    """The offsets are from the query."""
    if len(offsets) < 3:
        return None
    (c, b, a), vectors = np.linalg.eigh(np.cov(offsets.T, bias=True))
    normal = vectors[:, 0] * np.sign(vectors[2, 0] if viewpoint is None else vectors[:, 0] @ viewpoint)
    return [*normal, c / (a + b + c), (a - b) / a, (b - c) / a, 1 - abs(normal[2]), -offsets.mean(0) @ normal]


def shapes():
    random = np.random.default_rng(2)
    even = random.random((500, 3)) * 10
    slope = np.column_stack([even[:, :2], 0.3 * even[:, 0] + random.normal(0, 0.01, 500)]) + [500000, 5400000, 100]
    for points, period in (even, 0), (slope, 0), (even + 10 * random.integers(-2, 3, (500, 3)), 10):
        others = points[:200] + random.normal(0, 0.3, (200, 3))
        for queries, k, radius, viewpoint in (
            (None, 8, np.inf, None),
            (others, 5, 2, None),
            (None, None, 1.1, [1, 2, 3]),
        ):
            turned = ["--viewpoint", "1,2,3"] if viewpoint else []
            found = query(points, queries, *search_options(k, radius, period), "--print", SHAPES, *turned)
            at = points if queries is None else queries
            offsets = offsets_between(at, points, period)
            lists = neighbour_lists(distances_between(at, points, period), queries is None, k, radius)
            for row, rows in enumerate(lists):
                members = [row, *rows] if queries is None else rows
                expected = shape_of(offsets[row, members], viewpoint and viewpoint - at[row])
                if expected is None:
                    assert np.isnan(found[row, [0, 1, 2, 6, 7]]).all()
                else:
                    assert_allclose(found[row], expected, atol=1e-7)


def values_around(distances, numbers, classes):
    known = ~np.isnan(numbers)
    mean = idw = np.nan
    if known.any():
        at_zero = distances[known] == 0
        mean = numbers[known].mean()
        idw = np.average(numbers[known], weights=at_zero if at_zero.any() else distances[known] ** -2.0)
    return mean, idw, Counter(classes).most_common(1)[0][0] if len(classes) else ""


def values():
    import csv

    random = np.random.default_rng(3)
    points = random.integers(0, 12, (300, 2)).astype(float)
    numbers = np.where(random.random(300) < 0.2, np.nan, 5400000 + random.random(300))
    classes = random.choice(["oak", "elm, old", "007", "7"], 300)
    with open("points.csv", "w", newline="") as file:
        rows = [
            [*point, "NA" if np.isnan(number) else number, kind]
            for point, number, kind in zip(points, numbers, classes, strict=True)
        ]
        csv.writer(file).writerows([["x", "y", "depth", "kind"], ["", "", "none", "lost"], *rows])
    queries = random.integers(-4, 30, (200, 2)) / 2
    np.savetxt("queries.txt", queries)
    distances = distances_between(queries, points)
    for k, radius in (1, np.inf), (7, np.inf), (5, 1), (None, 3), (None, 100):
        fields = "mean:depth,idw:depth,mode:kind,mean:x"
        run(
            "kdtree-query",
            "points.csv",
            "queries.txt",
            "--skip-invalid",
            *search_options(k, radius),
            "--print",
            fields,
            "-o",
            "out.csv",
        )
        with open("out.csv", newline="") as file:
            header, *lines = csv.reader(file)
        assert header == ["mean_depth", "idw_depth", "mode_kind", "mean_x"]
        for line, own, rows in zip(lines, distances, neighbour_lists(distances, False, k, radius), strict=True):
            mean, idw, mode = values_around(own[rows], numbers[rows], classes[rows])
            mean_x = points[rows, 0].mean() if len(rows) else np.nan
            assert_allclose(np.array([line[0], line[1], line[3]], float), [mean, idw, mean_x], rtol=1e-14)
            assert line[2] == mode


def metrics():
    vectors = np.random.default_rng(4).normal(size=(500, 20)) * np.logspace(-100, 100, 500)[:, None]
    for metric, points, queries, between, radius, slack in (
        ("great-circle", places(400, 1), places(100, 2), arcs_between, 2e6, 1e-7),
        ("cosine", vectors[::2], vectors[1::2], cosines_between, 0.7, 1e-14),
    ):
        distances = between(queries, points)
        found = query(points, queries, "--metric", metric, "-k", 5)
        assert_array_equal(found["row"], list(neighbour_lists(distances, False, 5)))
        assert_allclose(found["distance"], np.sort(distances)[:, :5], rtol=1e-13, atol=slack)
        within = np.where(distances <= radius, distances, 0)
        found = query(points, queries, "--metric", metric, "-r", radius, "--print", "count,mean,kth")
        assert_array_equal(found["count"], (distances <= radius).sum(1))
        some = found["count"] > 0
        assert_allclose(found["mean"][some], within.sum(1)[some] / found["count"][some], rtol=1e-12, atol=slack)
        # A distance that has been printed is within itself as a radius, and the next number below is not.
        farthest = found["kth"][some][0]
        for limit, lost in (farthest, 0), (np.nextafter(farthest, 0), 1):
            counts = query(points, queries[some][:1], "--metric", metric, "-r", float(limit), "--print", "count")
            assert counts.ravel()[0] == found["count"][some][0] - lost


def pairs():
    for points in awkward_clouds():
        radii = [3, 0, 1, 1, 2.5, 1e9, 6]
        for queries, period in (None, 0), (None, 7), (points[::3] + 0.5, 0):
            distances = distances_between(points if queries is None else queries, points, period)
            each = distances[np.triu_indices(len(points), 1)] if queries is None else distances
            for path in "spatial-tuned", "spatial":
                found = query(points, queries, "--pairs", ",".join(map(str, radii)), "--period", period, "--path", path)
                assert_array_equal(found["count"], [(each <= radius).sum() for radius in radii])


# ---- Groups ----


def dbscan_of(distances, radius, min_points, min_size):
    near = distances <= radius
    is_core = near.sum(1) >= min_points
    labels = np.full(len(near), -1)
    for seed in np.flatnonzero(is_core):
        reached = [seed] if labels[seed] < 0 else []
        while len(reached):
            labels[reached] = seed
            reached = np.flatnonzero(near[reached].any(0) & is_core & (labels < 0))
    for row in np.flatnonzero(~is_core & (near & is_core).any(1)):
        labels[row] = labels[np.where(is_core, distances[row], np.inf).argmin()]
    numbers = {label: None for label in labels if label >= 0 and (labels == label).sum() >= min_size}
    return np.array([list(numbers).index(label) if label in numbers else -1 for label in labels])


def groups():
    for points in awkward_clouds():
        for radius, min_points, min_size, period in (
            (1, 1, 3, 0),
            (1, 5, 1, 0),
            (1, 9, 12, 7),
            (3, 30, 1, 0),
            (0, 2, 1, 0),
        ):
            expected = dbscan_of(distances_between(points, points, period), radius, min_points, min_size)
            options = ["-r", radius, "--min-points", min_points, "--min-size", min_size, "--period", period]
            assert_array_equal(query(points, None, *options).ravel(), expected)
            assert_array_equal(query(points, None, *options, "--memory", "128K").ravel(), expected)
    points = places(400, 3)
    expected = dbscan_of(arcs_between(points, points), 1e6, 4, 1)
    for memory in [], ["--memory", "128K"]:
        found = query(points, None, "--metric", "great-circle", "-r", 1e6, "--min-points", 4, *memory)
        assert_array_equal(found.ravel(), expected)


def check_catalogue(labels, points, weights=None, scales=1):
    """The points of each group must lie together, however the file wraps them."""
    catalogue = np.loadtxt("catalogue.txt", ndmin=2)
    assert_array_equal(catalogue[:, 0], np.arange(labels.max() + 1))
    for group, size, *_, rms, row in catalogue:
        members = np.flatnonzero(labels == group)
        own_weights = None if weights is None else weights[members]
        mean = np.average(points[members], 0, own_weights)
        squares = np.square((points[members] - mean) / scales).sum(1)
        assert (size, row) == (len(members), members[squares.argmin()])
        assert_allclose(rms, np.sqrt(np.average(squares, weights=own_weights)), rtol=1e-7)
        yield catalogue[int(group), 2:-2], mean, int(row)


def catalogues():
    random = np.random.default_rng(5)
    clumps = random.normal(0, 0.1, (600, 3)) + np.repeat([[0, 0, 0], [5, 9.9, 2], [2, 2, 5]], 200, 0)
    chain = np.column_stack([np.linspace(6, 13.5, 100), np.full(100, 6), np.full(100, 8)])
    points = random.permutation(np.concatenate([clumps, chain + random.normal(0, 0.01, chain.shape)]))
    for stored, period in (points % 10, 10), (points + [500000, 5400000, 0], 0):
        for memory in [], ["--memory", "128K"]:
            options = ["-r", 0.3, "--min-size", 20, "--period", period, "--catalogue", "catalogue.txt", *memory]
            labels = query(stored, None, *options).ravel()
            assert labels.max() == 3
            for found, mean, row in check_catalogue(labels, points):
                assert_allclose(found, stored[row] + mean - points[row], rtol=0, atol=1e-8)


def clusters():
    random = np.random.default_rng(6)
    points = random.normal(size=(400, 3)) * [1, 50, 0.1]
    weights = random.random(400)
    np.save("points.npy", np.column_stack([points, weights]))
    options = ["--print", "label,distance", "--catalogue", "catalogue.txt", "--centres", "centres.txt", "-o", "out.npy"]
    run("kmeans", 5, "points.npy", "--weights", 4, "--standardize", *options)
    with open("centres.txt") as file:
        scales = np.array(file.readline().split()[2:], float)
    found = np.load("out.npy")
    offsets = points - np.loadtxt("centres.txt")[found["label"]]
    assert_allclose(found["distance"], np.linalg.norm(offsets / scales, axis=1), rtol=1e-12)
    for position, mean, _ in check_catalogue(found["label"], points, weights, scales):
        assert_allclose(position, mean, rtol=1e-12)

    points = places(300, 4)
    np.save("points.npy", points)
    run("kmeans", 6, "points.npy", "--metric", "great-circle", "--tol", 0, *options)
    found = np.load("out.npy")
    arcs = arcs_between(points, np.loadtxt("centres.txt"))
    assert_array_equal(found["label"], arcs.argmin(1))
    assert_allclose(found["distance"], arcs.min(1), rtol=1e-11)
    catalogue = np.loadtxt("catalogue.txt")
    assert_allclose(catalogue[:, 2:4], np.loadtxt("centres.txt"), atol=1e-9)
    for cluster, own in enumerate(np.where(found["label"] == np.arange(6)[:, None], arcs.T, np.nan)):
        assert_allclose(catalogue[cluster, 4:], [np.sqrt(np.nanmean(own**2)), np.nanargmin(own)], rtol=1e-9)
    run("kmeans", "--predict", "centres.txt", "points.npy", "--print", "label,distance", "-o", "again.npy")
    assert_array_equal(np.load("again.npy"), found)


def filters_on_the_globe():
    points = places(400, 5)
    np.save("points.npy", points)
    arcs = np.sort(arcs_between(points, points))[:, 1:]
    means = arcs[:, :4].mean(1)
    for step, expected in (
        (["--isolated", "1e6,3"], arcs[:, 2] <= 1e6),
        (["--outliers", "4,1"], means <= means.mean() + means.std(ddof=1)),
    ):
        run("points-filter", "points.npy", "--metric", "great-circle", *step, "--mark", "ok", "-o", "out.npy")
        assert_array_equal(np.load("out.npy")["ok"], expected)


# ---- Other projects ----


def peers():
    from scipy.spatial import cKDTree
    from sklearn.cluster import DBSCAN
    from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors

    random = np.random.default_rng(7)
    points = random.random((5000, 3))
    tree = cKDTree(points, boxsize=1)
    found = query(points, None, "--pairs", "0.01:0.4:12:log", "--period", 1)
    assert_allclose(found["radius"], np.geomspace(0.01, 0.4, 12), rtol=1e-12)
    assert_array_equal(found["count"], (tree.count_neighbors(tree, found["radius"]) - len(points)) // 2)

    # scikit-learn gives a border point to whichever cluster reaches it first, so only the others must agree.
    theirs = DBSCAN(eps=0.055, min_samples=5).fit(points)
    ours = query(points, None, "-r", 0.055, "--min-points", 5).ravel()
    assert_array_equal(ours < 0, theirs.labels_ < 0)
    cores = theirs.core_sample_indices_
    assert len(set(zip(ours[cores], theirs.labels_[cores], strict=True))) == ours.max() + 1 == theirs.labels_.max() + 1

    queries = random.random((300, 3))
    weighted = KNeighborsRegressor(6, weights=lambda distances: distances**-2.0).fit(points, points[:, 2])
    assert_allclose(query(points, queries, "-k", 6, "--print", "idw:3").ravel(), weighted.predict(queries))
    distances, _ = NearestNeighbors(metric="cosine").fit(points).kneighbors(queries)
    assert_allclose(query(points, queries, "-k", 5, "--metric", "cosine")["distance"], distances, atol=1e-14)


def las_surveys():
    import laspy
    from laspy.vlrs.known import WktCoordinateSystemVlr

    def survey(name, lift, system=None):
        cloud = laspy.create(point_format=6)
        cloud.header.scales = [0.001] * 3
        cloud.header.offsets = [0, 0, 0]
        x, y = np.indices((20, 20)).reshape(2, -1)
        cloud.x, cloud.y, cloud.z = x, y, 0.75 * x + lift
        cloud.classification = np.where(x < 10, 2, 6)
        cloud.header.vlrs += [WktCoordinateSystemVlr(system)] if system else []
        cloud.write(name)
        return cloud

    before, after = survey("before.las", 0), survey("after.las", 0.1)
    run(
        "kdtree-query",
        "before.las",
        "after.las",
        "-k",
        9,
        "--print",
        "plane-distance,mode:classification",
        "--append",
        "-o",
        "change.las",
    )
    change = laspy.read("change.las")
    assert_array_equal(change.Z, after.Z)
    assert_allclose(change.plane_distance, 0.08)
    assert_array_equal(change.mode_classification, before.classification)

    geographic = 'GEOGCS["WGS 84",DATUM["WGS_1984"]]'
    for system, status in (geographic, 2), (f'PROJCS["UTM",{geographic}]', 0):
        survey("placed.las", 0, system)
        assert (
            subprocess.run(["kdtree-query", "placed.las", "--self"], capture_output=True, check=False).returncode
            == status
        )
    survey("placed.las", 0, geographic)
    run("kdtree-build", "placed.las", "-o", "placed.tree")
    assert subprocess.run(["kdtree-query", "placed.tree", "--self"], capture_output=True, check=False).returncode == 2
    run("points-filter", "placed.las", "--metric", "great-circle", "--voxel", 2, "--centroids", "-o", "thin.las")
    assert_allclose(laspy.read("thin.las").xyz[0], [0.5, 0.5, 0.75])
    run("kdtree-query", "placed.las", "--self", "--metric", "great-circle", "--print", "distances", "-o", "out.npy")
    assert_allclose(np.load("out.npy")[0], EARTH * np.pi / 180)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

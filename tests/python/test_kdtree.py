"""KDTree against SciPy's, and against the commands."""

import itertools
import pickle
import tracemalloc
import unittest

import numpy as np
from common import assert_same, awkward_clouds, command
from numpy.testing import assert_allclose, assert_array_equal
from pointkit import KDTree
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

RANDOM = np.random.default_rng(1)
POINTS = RANDOM.random((500, 3))
QUERIES = RANDOM.random((4, 6, 3))


class AgainstScipy(unittest.TestCase):
    def pairs_of_trees(self):
        clouds = [(name, points, None) for name, points in awkward_clouds()]
        for name, points, boxsize in [*clouds, ("a torus", POINTS, 1), ("a slab", POINTS, [1, 1.5, 0])]:
            print(name)  # shown if the test fails
            yield KDTree(points, boxsize=boxsize), cKDTree(points, boxsize=boxsize), points[::3] + 1 / 64

    def test_nearest(self):
        for ours, theirs, queries in self.pairs_of_trees():
            for k, bound in itertools.product([1, 7, 100, [3, 1]], [np.inf, 0.2]):
                distances, rows = ours.query(queries, k, distance_upper_bound=bound)
                expected, their_rows = theirs.query(queries, k, distance_upper_bound=bound)
                assert_same(distances, expected, 1e-12)
                assert_same(rows == ours.n, their_rows == ours.n)
                # SciPy orders ties as it happens to meet them, so a row is judged by its own distance.
                is_found = rows < ours.n
                offsets = ours.data[rows[is_found]] - queries[np.nonzero(is_found)[0]]
                if ours.boxsize is not None:
                    offsets -= ours.boxsize * np.round(offsets / np.where(ours.boxsize, ours.boxsize, 1))
                assert_allclose(np.linalg.norm(offsets, axis=1), expected[is_found], 1e-12)

    def test_within_a_radius(self):
        for ours, theirs, queries in self.pairs_of_trees():
            for r in 0, 0.25, np.append(RANDOM.random(len(queries) - 1) / 3, 0):
                assert_same(ours.query_ball_point(queries, r), theirs.query_ball_point(queries, r))
                counts = ours.query_ball_point(queries, r, return_length=True)
                assert_same(counts, theirs.query_ball_point(queries, r, return_length=True))
            for r in 0, 0.25:
                self.assertEqual(ours.query_pairs(r), theirs.query_pairs(r))
                expected = np.unique(theirs.query_pairs(r, output_type="ndarray"), axis=0)
                pairs = ours.query_pairs(r, output_type="ndarray")
                assert_same(pairs[np.lexsort(pairs.T[::-1])], expected)

    def test_two_trees(self):
        for ours, theirs, queries in self.pairs_of_trees():
            queries = queries if ours.boxsize is None else queries % 1
            other, their_other = KDTree(queries), cKDTree(queries, boxsize=theirs.boxsize)
            self.assertEqual(ours.query_ball_tree(other, 0.2), theirs.query_ball_tree(their_other, 0.2))
            for r, cumulative in (0.2, True), ([0.3, 0, 0.1], True), ([0.05, 0.1, 0.3], False):
                expected = theirs.count_neighbors(their_other, r, cumulative=cumulative)
                assert_same(ours.count_neighbors(other, r, cumulative=cumulative), expected)

    def test_shapes_and_types(self):
        for points, x in itertools.product([POINTS, POINTS[:0]], [QUERIES, QUERIES[0, 0], [1, 0, 1], QUERIES[0, :0]]):
            ours, theirs = KDTree(points, leafsize=5), cKDTree(points, leafsize=5)
            for name in "n", "m", "leafsize", "boxsize", "data", "mins", "maxes":
                assert_same(getattr(ours, name), getattr(theirs, name))
            for k in 1, np.int64(2), 2.0, [1], range(2, 4):
                for found, expected in zip(ours.query(x, k, workers=-1), theirs.query(x, k), strict=True):
                    assert_same(found, expected, 1e-12)
            for options in {"return_sorted": True}, {"return_length": True}:
                assert_same(ours.query_ball_point(x, 0.3, **options), theirs.query_ball_point(x, 0.3, **options))

    def test_the_upper_bound_is_strict(self):
        for dtype in np.float32, np.float64:
            tree, x = KDTree(np.array([[0], [3]], dtype)), np.zeros(1, dtype)
            for bound, rows in (0, [2, 2]), (1e-300, [0, 2]), (3, [0, 2]), (3 + 1e-12, [0, 1]), (1e300, [0, 1]):
                assert_array_equal(tree.query(x, 2, distance_upper_bound=bound)[1], rows)

    def test_any_array(self):
        whole = (POINTS * 100).astype(int)
        misaligned = np.zeros(len(whole), [("flag", "u1"), ("xyz", "f8", 3)])
        misaligned["xyz"] = whole
        layouts = [np.asfortranarray(whole * 1.0), np.repeat(whole * 1.0, 2, axis=1)[:, ::2], misaligned["xyz"]]
        layouts += [(whole[::-1] * 1.0)[::-1], whole.tolist(), np.ma.array(whole)]
        types = [whole.astype(dtype) for dtype in ("i1", "u2", ">i4", "u8", "f2", "f4", ">f4", ">f8", "g", object)]
        expected = cKDTree(whole).query(whole[:50], 4)[0]
        for points in layouts + types:
            assert_same(KDTree(points).query(points[:50], 4)[0], expected, 1e-6)
        assert_array_equal(KDTree(np.broadcast_to([1.0, 2], (3, 2))).query([1, 2], 3)[1], [0, 1, 2])

    def test_single_precision_never_rounds_its_input(self):
        survey = (POINTS * 50 + 5e6).astype(np.float32)
        queries = QUERIES * 50 + 5e6
        assert_same(KDTree(survey).query(queries)[0], cKDTree(survey).query(queries)[0], 1e-12)
        for scale in 1e-30, 1e30:
            points = (POINTS * scale).astype(np.float32)
            assert_same(KDTree(points).query(points, 3)[0], cKDTree(points).query(points, 3)[0], 1e-12)


class OurOwn(unittest.TestCase):
    def test_readable_arrays_are_not_copied(self):
        table = RANDOM.random((400000, 6))
        for points in table[::2, 1:4], table[:, :3].astype(np.float32):
            tracemalloc.start()
            KDTree(points)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            self.assertLess(peak, points.nbytes / 4)

    def test_the_array_may_change_afterwards(self):
        points = POINTS.astype(np.float32)
        tree, untouched = KDTree(points), KDTree(points.copy())
        points += 0.5
        assert_same(tree.data, POINTS.astype(np.float32))
        assert_same(tree.query(QUERIES), untouched.query(QUERIES))
        self.assertEqual(tree.query_pairs(0.1), untouched.query_pairs(0.1))

    def test_tiny_values_widen_only_where_they_matter(self):
        self.assertEqual(KDTree(np.float32([[6e-17, 1], [0, 2]])).data.dtype, np.float32)
        self.assertEqual(KDTree(np.float32([[1e-24, 1], [0, 1]])).query(np.float32([0, 1]))[1], 1)

    def test_pickling(self):
        for dtype in np.float32, np.float64:
            tree = KDTree(POINTS.astype(dtype), boxsize=1)
            queries = QUERIES.astype(dtype)
            assert_same(pickle.loads(pickle.dumps(tree)).query(queries, 5), tree.query(queries, 5))

    def test_the_commands_agree(self):
        for dtype in np.float32, np.float64:
            points = POINTS.astype(dtype)
            np.save("points.npy", points)
            tree = KDTree(points, boxsize=1)
            for found, options in [
                (tree.query(points, 5)[1][:, 1:], "-k 4 --print rows"),
                (tree.query(points, 5)[0][:, 1:], "-k 4 --print distances"),
                (tree.groups(0.08), "-r 0.08 --print group"),
                (tree.groups(0.1, min_points=4, min_size=6), "-r 0.1 --print group --min-points 4 --min-size 6"),
                (tree.normals(), "-k 16 --print normal"),
                (tree.normals(r=0.1), "-r 0.1 --print normal"),
                (tree.normals(5, 0.2, viewpoint=[0, 9, 0]), "-k 5 -r 0.2 --print normal --viewpoint 0,9,0"),
            ]:
                expected = command("kdtree-query", "points.npy", "--self", "--period", 1, *options.split())
                assert_array_equal(found.astype(expected.dtype), expected.reshape(found.shape), options)

    def test_failures(self):
        tree = KDTree(POINTS)
        for kind, message, call in [
            (ValueError, "finite", lambda: KDTree([[0, np.nan]])),
            (ValueError, "finite", lambda: tree.query([0, np.inf, 0])),
            (ValueError, "masked", lambda: KDTree(np.ma.masked_less(POINTS, 0.1))),
            (ValueError, "shape", lambda: KDTree([1, 2, 3])),
            (ValueError, "length 3", lambda: tree.query([1, 2])),
            (ValueError, "subtract an offset", lambda: KDTree([[2**60], [2**60 + 1]])),
            (ValueError, "4096", lambda: KDTree(np.zeros((2, 5000)))),
            (ValueError, "at least 1", lambda: tree.query(QUERIES, 0)),
            (ValueError, "whole", lambda: tree.query(QUERIES, 2.5)),
            (TypeError, "sparse", lambda: KDTree(csr_array(POINTS))),
            (ValueError, "cannot be", lambda: tree.query(QUERIES, 2**32 + 1)),
            (ValueError, "radius", lambda: tree.query(QUERIES, distance_upper_bound=np.nan)),
            (ValueError, "radius", lambda: tree.query_ball_point(QUERIES, -1)),
            (ValueError, "radius", lambda: tree.query_ball_point(QUERIES[0, :2], [1, np.nan])),
            (ValueError, "period", lambda: KDTree(POINTS, boxsize=-1).query(QUERIES)),
            (ValueError, "dimensions", lambda: tree.count_neighbors(KDTree([[0]]), 1)),
            (ValueError, "rise", lambda: tree.count_neighbors(tree, [2, 1], cumulative=False)),
            (ValueError, "3 dimensions", lambda: KDTree(POINTS[:, :2]).normals()),
            (ValueError, "gpu:N", lambda: KDTree(POINTS, device="cuda")),
            (RuntimeError, "no GPU", lambda: KDTree(POINTS, device="gpu:999")),
            (TypeError, "real numbers", lambda: KDTree(POINTS + 1j)),
            (TypeError, "positional", lambda: KDTree(POINTS, 16)),
            (NotImplementedError, "p must be 2", lambda: tree.query(QUERIES, p=1)),
            (NotImplementedError, "weights", lambda: tree.count_neighbors(tree, 1, weights=np.ones(500))),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()
        self.assertEqual(tree.query(POINTS[9]), (0, 9))

"""Arrays of CuPy and of PyTorch on a GPU. Each class is run by name, where its library is there."""

import importlib
import pickle
import unittest

import numpy as np
from common import assert_same
from pointkit import Flock, KDTree, KMeans, release_memory

POINTS = np.random.default_rng(1).random((5000, 3), np.float32)


class OnAGpu:
    def assert_matches(self, found, expected):
        self.assertIs(type(found), type(self.upload(POINTS)))
        assert_same(self.download(found), expected)

    def test_searches(self):
        host = KDTree(POINTS, boxsize=1, device="cpu")
        table = self.upload(np.hstack([POINTS, POINTS]))
        for points in self.upload(POINTS), table[:, :3], self.upload(POINTS.T.copy()).T:
            for device in "gpu", "cpu":
                tree = KDTree(points, boxsize=1, device=device)
                for options in {}, {"k": [1, 9], "distance_upper_bound": 0.05}:
                    for found, expected in zip(
                        tree.query(points, **options), host.query(POINTS, **options), strict=True
                    ):
                        self.assert_matches(found, expected)
                counts = tree.query_ball_point(points, 0.1, return_length=True)
                self.assert_matches(counts, host.query_ball_point(POINTS, 0.1, return_length=True))
                self.assert_matches(tree.groups(0.03), host.groups(0.03))
                self.assert_matches(tree.normals(), host.normals())
                self.assertEqual(tree.query_pairs(0.02), host.query_pairs(0.02))
                self.assertEqual(tree.query([0.1, 0.2, 0.3]), host.query([0.1, 0.2, 0.3]))
        assert_same(pickle.loads(pickle.dumps(tree)).groups(0.03), host.groups(0.03))
        release_memory()

    def test_clusters_and_flocks(self):
        points = self.upload(POINTS)
        fitted = KMeans(7).fit(points, sample_weight=points[:, 0])
        host = KMeans(7, device="cpu").fit(POINTS, sample_weight=POINTS[:, 0])
        self.assert_matches(fitted.labels_, host.labels_)
        self.assert_matches(fitted.cluster_centers_, host.cluster_centers_)
        self.assert_matches(fitted.transform(points), host.transform(POINTS))
        assert_same(fitted.predict(POINTS), host.labels_)
        self.assert_matches(Flock(points * 64).step(5).state, Flock(POINTS * 64, device="cpu").step(5).state)

    def test_queued_work_is_waited_for(self):
        tree = KDTree(self.upload(POINTS.astype(float)))
        with self.side_stream():
            ballast = self.upload(np.ones((4096, 4096)))
            queries = self.upload(np.zeros(POINTS.shape))
            late = self.upload(POINTS)
            for _ in range(8):
                ballast = ballast @ ballast / 4096
            queries += late
            self.assert_matches(tree.query(queries)[1], np.arange(len(POINTS)))


class CuPy(OnAGpu, unittest.TestCase):
    def setUp(self):
        cupy = importlib.import_module("cupy")
        self.upload, self.download = cupy.asarray, cupy.asnumpy
        self.side_stream = lambda: cupy.cuda.Stream(non_blocking=True)


class PyTorch(OnAGpu, unittest.TestCase):
    def setUp(self):
        torch = importlib.import_module("torch")
        self.upload = lambda array: torch.tensor(array, device="cuda")
        self.download = lambda tensor: tensor.cpu().numpy()
        self.side_stream = lambda: torch.cuda.stream(torch.cuda.Stream())

    def test_a_tensor_that_records_gradients(self):
        points = self.upload(POINTS).requires_grad_()
        self.assert_matches(KDTree(points).query(points)[1], np.arange(len(POINTS)))

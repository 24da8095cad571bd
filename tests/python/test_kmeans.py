"""KMeans against scikit-learn's, inside scikit-learn, and against the command."""

import pickle
import unittest

import numpy as np
from common import assert_same, command
from numpy.testing import assert_allclose, assert_array_equal
from pointkit import KMeans
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BLOBS, TRUTH = make_blobs(900, 6, centers=5, random_state=3)
WEIGHTS = np.random.default_rng(2).integers(0, 4, len(BLOBS))


class Table:
    """As much of a data frame as KMeans looks at."""

    def __init__(self, columns):
        self.columns = list(columns)

    def __array__(self, dtype=None, copy=None):
        return BLOBS


class AgainstScikitLearn(unittest.TestCase):
    def test_from_the_same_start(self):
        for points, rtol in (BLOBS, 1e-9), (BLOBS.astype(np.float32), 1e-3), ((BLOBS * 99).astype(int), 1e-9):
            for weights in None, WEIGHTS, 2:
                options = {"n_clusters": 9, "init": points[:9].tolist(), "n_init": 1, "tol": 0}
                ours = KMeans(**options).fit(points, sample_weight=weights)
                theirs = cluster.KMeans(**options).fit(points, sample_weight=weights)
                assert_same(ours.labels_, theirs.labels_)
                assert_same(ours.cluster_centers_, theirs.cluster_centers_, rtol)
                assert_same(ours.inertia_, theirs.inertia_, rtol)
                assert_same(ours.predict(points[::-7]), theirs.predict(points[::-7]))
                assert_same(ours.transform(points[:4]), theirs.transform(points[:4]), rtol)
                assert_allclose(ours.score(points[:4]), theirs.score(points[:4]), rtol)

    def test_tolerance_is_relative(self):
        for scale in 1e-3, 1e3:
            options = {"n_clusters": 9, "init": BLOBS[:9] * scale, "n_init": 1, "tol": 1e-2}
            ours, theirs = KMeans(**options).fit(BLOBS * scale), cluster.KMeans(**options).fit(BLOBS * scale)
            self.assertEqual(ours.n_iter_, theirs.n_iter_)

    def test_in_a_pipeline(self):
        pipeline = make_pipeline(StandardScaler(), KMeans(5, random_state=np.random.RandomState(1)))
        self.assertEqual(adjusted_rand_score(pipeline.fit_predict(BLOBS), TRUTH), 1)
        assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(BLOBS), pipeline[-1].labels_)
        assert_array_equal(pipeline.fit_transform(BLOBS).argmin(axis=1), pipeline[-1].labels_)
        search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 5]}, error_score="raise").fit(BLOBS)
        self.assertEqual(search.best_params_, {"kmeans__n_clusters": 5})
        self.assertEqual(repr(clone(KMeans(3).set_params(max_iter=9))), "KMeans(n_clusters=3, max_iter=9)")


class OurOwn(unittest.TestCase):
    def test_the_command_agrees(self):
        np.save("points.npy", BLOBS)
        for options, words in [
            ({}, ""),
            ({"init": "k-means++", "n_init": 3, "random_state": 5}, "--init kmeans++ --restarts 3 --seed 5"),
            ({"init": "random", "max_iter": 2}, "--init random --max-iter 2"),
        ]:
            labels = command("kmeans", 12, "points.npy", "--centres", "centres.npy", *words.split())
            fitted = KMeans(12, **options).fit(np.asfortranarray(BLOBS))
            assert_array_equal(fitted.labels_, labels.ravel())
            assert_same(fitted.cluster_centers_, np.load("centres.npy"))

    def test_failures(self):
        fitted = KMeans(2).fit(Table("abcdef"))
        for kind, message, call in [
            (NotFittedError, "fit", lambda: KMeans().predict(BLOBS)),
            (ValueError, "finite", lambda: KMeans(1).fit([[np.nan]])),
            (ValueError, "n_clusters", lambda: KMeans(3).fit(BLOBS[:2])),
            (ValueError, "init must", lambda: KMeans(init="best").fit(BLOBS)),
            (ValueError, "init has 2", lambda: KMeans(init=BLOBS[:2]).fit(BLOBS)),
            (ValueError, "n_init", lambda: KMeans(n_init=0).fit(BLOBS)),
            (ValueError, "tol", lambda: KMeans(tol=-1).fit(BLOBS)),
            (ValueError, "seed cannot", lambda: KMeans(random_state=-1).fit(BLOBS)),
            (ValueError, "sample_weight", lambda: KMeans().fit(BLOBS, sample_weight=[1, 2])),
            (ValueError, "weight", lambda: KMeans().fit(BLOBS, sample_weight=-WEIGHTS)),
            (ValueError, "features", lambda: fitted.predict(BLOBS[:, :2])),
            (ValueError, "columns", lambda: fitted.predict(Table("fedcba"))),
            (ValueError, "no parameter", lambda: fitted.set_params(k=2)),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()
        with self.assertWarnsRegex(UserWarning, "2 clusters are empty"):
            KMeans(3).fit(np.ones((9, 2)))

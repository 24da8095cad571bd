"""Flock and read() against the commands."""

import subprocess
import unittest
from pathlib import Path

import numpy as np
from common import assert_same, command
from numpy.testing import assert_allclose
from pointkit import Flock, read


class Flocks(unittest.TestCase):
    def test_the_command_agrees(self):
        for options, words in [
            ({}, ""),
            (
                {"extent": 12, "alignment": (4, 0.3), "align": "relative"},
                "--extent 12 --alignment 4,0.3 --align relative",
            ),
            (
                {"extent": 9, "boundary": "reflect", "fov": 200, "dt": 1},
                "--extent 9 --boundary reflect --fov 200 --dt 1",
            ),
            ({"model": "vicsek", "dims": 2, "extent": 6, "noise": 2}, "--model vicsek --dims 2 --extent 6 --noise 2"),
        ]:
            measures = "--measure", "groups,milling,nearest", "--log", "log.csv"
            expected = command("boids-sim", "-n", 150, "--seed", 3, "--steps", 300, *measures, *words.split())
            flock = Flock(150, seed=3, **options).step(20)
            flock = Flock(flock.state, seed=3, first_step=20, **options).step(280)
            assert_same(flock.state, expected)
            last_row = np.genfromtxt("log.csv", delimiter=",", names=True)[-1]
            figures = flock.measure("groups", "milling", "nearest")
            assert_allclose(list(figures.values()), [last_row[name] for name in figures], 1e-6)

    def test_failures(self):
        for kind, message, call in [
            (TypeError, "no option fov", lambda: Flock(5, model="vicsek", fov=90)),
            (ValueError, "one of wrap", lambda: Flock(5, boundary="open")),
            (ValueError, "dims", lambda: Flock(5, dims=4)),
            (ValueError, "box", lambda: Flock([[0, 0, 999]])),
            (ValueError, "float32", lambda: Flock([[32700, 0, 0, 1, 0, 0]], extent=1e9).step(5000)),
            (ValueError, "steps", lambda: Flock(5).step(-1)),
            (ValueError, "one of milling", lambda: Flock(5).measure("spin")),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()


class Files(unittest.TestCase):
    def test_formats(self):
        points = command("points-gen", "scan", 100)
        assert_same(read(Path("out.npy")), points)
        for tool, name in ("points-convert", "points.ply"), ("kdtree-build", "points.kdt"):
            subprocess.run([tool, "out.npy", "-o", name], check=True)
            assert_same(read(name), points)

    def test_options(self):
        Path("table.csv").write_text("title\na;b;c\n1,5;2;3\n! a remark\n;5;6\n7;8;9\n")
        options = {"skip_lines": 1, "header": True, "comment": "!", "decimal_comma": True}
        assert_same(read("table.csv", "c,b", **options), np.array([[3.0, 2], [6, 5], [9, 8]]))
        assert_same(read("table.csv", exclude="b", skip_invalid=True, **options), np.array([[1.5, 3], [7, 9]]))
        np.arange(4, dtype=np.float32).tofile("floats")
        assert_same(read("floats", format="f32:2"), np.array([[0, 1], [2, 3]], np.float32))
        Path("empty").touch()
        self.assertEqual(len(read("empty")), 0)

    def test_failures(self):
        Path("ragged.txt").write_text("1 2\n3 4\n5\n")
        with self.assertRaisesRegex(ValueError, "ragged.txt:3"):
            read("ragged.txt")
        with self.assertRaisesRegex(FileNotFoundError, "missing.txt"):
            read("missing.txt")
        with self.assertRaisesRegex(ValueError, "null"):
            read("ragged.txt\0")

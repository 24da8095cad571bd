"""The layer itself: its structs, threads, forks and memory."""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import assert_same
from pointkit import Flock, KDTree, KMeans, _structs, read

POINTS = np.random.default_rng(1).random((30000, 3))


class Header(unittest.TestCase):
    def test_constants_layouts_and_defaults(self):
        claims = [f"{name} == {value}" for name, value in vars(_structs).items() if name.startswith("PK_")]
        variables = []
        for struct in _structs.Struct.__subclasses__():
            name, fresh = struct.__name__, struct()
            has_size = hasattr(struct, "size")
            variables.append(f"{name} a_{name} = {name.upper() + '_INIT' if has_size or fresh.defaults else '{0}'};")
            claims.append(f"sizeof({name}) {'>=' if has_size else '=='} {ctypes.sizeof(struct)}")
            for field, _ in struct._fields_[has_size:]:
                place = getattr(struct, field)
                default = "".join(f"\\x{byte:x}" for byte in bytes(fresh)[place.offset :][: place.size])
                claims.append(f"offsetof({name}, {field}) == {place.offset}")
                claims.append(f"sizeof a_{name}.{field} == {place.size}")
                claims.append(f'!memcmp(&a_{name}.{field}, "{default}", {place.size})')
        includes = "".join(f"#include <{header}.h>\n" for header in ("assert", "string", "pointkit"))
        checks = "".join(f"assert({claim});\n" for claim in claims)
        Path("claims.c").write_text(f"{includes}{''.join(variables)} int main(void) {{ {checks} }}")
        subprocess.run(["cc", "-I", Path(__file__).parents[2] / "lib", "claims.c", "-o", "claims"], check=True)
        subprocess.run(["./claims"], check=True)


def nearest_rows(tree):
    return tree.query(POINTS, 3)[1]


class Concurrency(unittest.TestCase):
    def test_threads_share_objects(self):
        tree, flock, fitted = KDTree(POINTS.astype(np.float32)), Flock(300, extent=15), KMeans(5).fit(POINTS)

        def work(k):
            flock.step(2)
            with self.assertRaisesRegex(ValueError, "finite"):
                tree.query([np.nan] * 3)
            return tree.query(POINTS[:2000], k)[1], fitted.predict(POINTS[:2000])

        with ThreadPoolExecutor(6) as pool:
            answers = list(pool.map(work, range(2, 26)))
        expected = tree.query(POINTS[:2000], 25)[1]
        for rows, labels in answers:
            assert_same(rows, expected[:, : rows.shape[1]])
            assert_same(labels, fitted.labels_[:2000])
        assert_same(flock.state, Flock(300, extent=15).step(48).state)

    def test_a_call_releases_the_gil(self):
        """The call waits for a pipe, which only another thread can fill."""
        os.mkfifo("pipe")
        writer = threading.Thread(target=Path("pipe").write_text, args=["1 2\n" * 100000])
        writer.start()
        self.assertEqual(read("pipe").shape, (100000, 2))
        writer.join()

    def test_forked_workers(self):
        tree = KDTree(POINTS, device="cpu")
        expected = nearest_rows(tree)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert_same(pool.apply_async(nearest_rows, [tree]).get(timeout=120), expected)

    def test_a_fork_in_the_middle_of_a_call(self):
        tree = KDTree(POINTS, device="cpu")

        def expect_refusal():
            with self.assertRaisesRegex(RuntimeError, "forked"):
                nearest_rows(tree)

        child = multiprocessing.get_context("fork").Process(target=expect_refusal, daemon=True)
        other_thread = threading.Thread(target=child.start)
        with tree._searcher.context.lock:
            other_thread.start()
            other_thread.join()
        child.join(timeout=120)
        self.assertEqual(child.exitcode, 0)


class Heap(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated_bytes():
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Heap
    _, _, _, _, mapped, _, _, in_use, _, _ = mallinfo2().counts
    return mapped + in_use


class Memory(unittest.TestCase):
    def test_nothing_leaks(self):
        points = POINTS[:12]
        np.save("points.npy", points)

        def make_ten_calls():
            tree = KDTree(points)
            tree.query(points, 2)
            tree.query_pairs(0.3)
            tree.normals(4)
            KMeans(2, init="first").fit(points).predict(points)
            Flock(points).step()
            read("points.npy")
            with contextlib.suppress(ValueError):
                KDTree([[np.nan]])

        for _ in range(100):
            make_ten_calls()
        before = allocated_bytes()
        for _ in range(1000):
            make_ten_calls()
        self.assertLess(allocated_bytes() - before, 30000)  # malloc's least block, once a round, would be more
